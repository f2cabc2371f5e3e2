import numpy as np
import pytest

import leeway
from leeway.readers.graphs import read_graph

LINKS = np.array([[0, 1.5, 0, 0], [0, 0, 2, 0], [0, 0, 0, 3], [4, 0, 5, 0]])  # source by target
MATRIX = "0,1.5,0,0\n0,0,2,0\n0,0,0,3\n4,0,5,0\n"
EDGES = "a,b,1.5\nb,c,2\nc,d,3\nd,a,4\nd,c,5\n"
NAMED_ROWS = "".join(f"{name},{row}\n" for name, row in zip("abcd", MATRIX.split(), strict=True))
NUMBERED = str.maketrans("abcd", "0123")


@pytest.mark.parametrize(
    "content",
    [
        LINKS,
        MATRIX,
        MATRIX.replace(",", "  "),
        "My network\n\n" + MATRIX.replace(",", ";").replace(".", ","),
        "a,b,c,d\n" + MATRIX,
        "0,1,2,3\n" + MATRIX,
        NAMED_ROWS,
        ",a,b,c,d\n" + NAMED_ROWS,
        "cell,A,B,C,D\n" + NAMED_ROWS,
        (",a,b,c,d\n" + NAMED_ROWS).translate(NUMBERED),
        ",d,c,b,a\na,0,0,1.5,0\nb,0,2,0,0\nc,3,0,0,0\nd,0,5,0,4\n",
        '"","V1","V2","V3","V4"\n' + NAMED_ROWS.translate(str.maketrans("abcd", "1234")),
        "1 2 3 4\n" + NAMED_ROWS.translate(str.maketrans("abcd,", "1234 ")),
        ("a,b,c,d\n" + NAMED_ROWS).translate(NUMBERED),
        "My network, version 2\n" + MATRIX.replace(",", "\t"),
        "# saved\n# on Monday\n" + "".join(f"area {row}\n" for row in NAMED_ROWS.split()),
        "from \\ to,a,b,c,d\n" + NAMED_ROWS,
        NAMED_ROWS.translate(NUMBERED),
        "# a b c d\n" + MATRIX.replace(",", " "),
        EDGES,
        "# A small graph\n# b a 9\n" + EDGES.replace(",", " ") + "# c b 9\n",
        "0,1,2\n" + EDGES,
        ",i,j,w\n"
        + "".join(f"{k},{row}\n" for k, row in enumerate(EDGES.translate(NUMBERED).split())),
        "from to weight\n"
        + "".join(f"{k + 1},{row}\n" for k, row in enumerate(EDGES.split())).replace(",", " "),
        EDGES.translate(NUMBERED).replace(",", " "),
        "first,second,n\n" + EDGES,
        "Source,Target,Weight,Type\n"
        + EDGES.replace("d,c,5", "D , c,2\nd,c,3").replace("\n", ",chemical\n"),
        "weight,postId,preId\n5,c,d\n1.5,b,a\n2,c,b\n3,d,c\n4,a,d\n",
    ],
)
def test_a_network_reads_the_same_however_it_was_saved(source, content):
    np.testing.assert_array_equal(read_graph(source(content)).weights, LINKS)


def test_columns_may_be_the_sources_and_edges_may_lack_weights(source):
    np.testing.assert_array_equal(read_graph(source(MATRIX, source="column")).weights.T, LINKS)
    assert read_graph(source("a b\nb a\na b\n")).weights.T.tolist() == [[0, 1], [2, 0]]
    assert read_graph(source("index,source,target\n7,a,b\n8,b,a\n")).weights.T.sum() == 2
    named = source("x,y,delay\n" + EDGES, columns=["y", "x", "delay"])
    np.testing.assert_array_equal(read_graph(named).weights.T, LINKS)


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (MATRIX + "1,2,3,4\n", {}, "not square: it has 5 rows and 4 columns"),
        ("0,1,1\n1,0,1\n0,1,0\n1,1,1\n1,1,0\n", {}, "not square: it has 5 rows and 3 columns"),
        (np.ones((3, 4)), {}, "not square"),
        (MATRIX.replace("0,2", ",2"), {}, "column 2, row 2: there is a gap"),
        (np.full((2, 2), np.nan), {}, "has a gap"),
        (np.triu(np.ones((9, 9)), 1), {}, "spectral radius 0"),
        ("1,1\n-1,-1\n", {}, "spectral radius 0"),
        (EDGES, {"input_units": ["e"]}, "has no unit named e"),
        ("a b {'weight': 2}\nb a {'weight': 3}\n", {}, "save with write_weighted_edgelist"),
        ("source,target,delay\n" + EDGES, {}, "delay may or may not hold the weights"),
        (
            "type_pre,type_post,id_pre,id_post\na,b,1,2\n",
            {},
            "type_pre and id_pre could play one role",
        ),
        ("a,b,chem,2\nb,a,chem,3\n", {}, "unclear which column holds the weights"),
        ("0,1,2\n" + EDGES.translate(NUMBERED), {}, "could be a header or an edge"),
        (EDGES + "#c,b,9\n", {}, "row 6: this could be a comment or data"),
        ("Source,Target,Type\na,b,Undirected\n", {}, "edges must be directed"),
        ("one,two\na,b\nb,a\n", {}, "could be a header or an edge"),
        (
            "".join(f"{k},{k + 1},1\n" for k in range(9000)),
            {},
            "9001 units; a network may have 2 to 8192",
        ),
    ],
    ids=range(17),
)
def test_a_bad_network_is_refused_with_its_cause(source, content, settings, message):
    with pytest.raises(leeway.LeewayError, match=message):
        source(content, **settings).check_input()
