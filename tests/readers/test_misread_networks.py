"""What changes a network's meaning is honoured or refused, and the refusal's advice works."""

import io

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from leeway.decision.networks.file import File, prepare
from leeway.errors import LeewayError

RING = {"ab": 3, "bc": 2, "ca": 4}


def edges(source):
    data = prepare(source)
    names = data["name"].values
    ends = zip(names[data["source"]], names[data["target"]], strict=True)
    return dict(zip(map("".join, ends), data["weight"].values.tolist(), strict=True))


def both_ways(links):
    return links | {pair[::-1]: weight for pair, weight in links.items()}


def listed(links, row="{a},{b},{weight}"):
    return "".join(row.format(a=a, b=b, weight=w) + "\n" for (a, b), w in links.items())


@pytest.mark.parametrize(
    ("title", "one_way", "two_way"),
    [
        ("type", "chemical", "electrical"),
        ("Kind", "Send", "GapJunction"),
        ("Type", "Directed", "Undirected"),
        ("directed", "True", "False"),
    ],
)
def test_two_way_edges_that_are_listed_once_are_refused_until_told(
    source, advice, title, one_way, two_way
):
    text = f"pre\tpost\t{title}\tsynapses\n" + listed(RING, f"{{a}}\t{{b}}\t{one_way}\t{{weight}}")
    text += f"a\td\t{two_way}\t5\nb\ta\t{two_way}\t1\nd\td\t{two_way}\t7\n"
    reverse, as_listed = advice(source(text), "row 5: .* listed one way")
    assert edges(source(text, **as_listed)) == RING | {"ad": 5, "ba": 1, "dd": 7}
    expected = RING | {"ad": 5, "da": 5, "ba": 1, "ab": 4, "dd": 7}
    assert edges(source(text, **reverse)) == expected
    in_full = text + f"d\ta\t{two_way}\t5\na\tb\t{two_way}\t1\n"
    assert edges(source(in_full)) == edges(source(in_full, **reverse)) == expected


def test_the_worm_lists_its_gap_junctions_both_ways_but_for_six(outside_data):
    def worm(**settings):
        path = outside_data / "herm_full_edgelist.csv"
        return prepare(File(kind="file", path=path, **settings))["weight"]

    assert (len(worm()), worm().sum()) == (6625, 39702)
    assert len(worm(types=["electrical"])) == 2698
    assert len(worm(types=["electrical"], both_ways=["electrical"])) == 2698 + 6


@pytest.mark.parametrize(
    "top", ["# Undirected graph\n# FromNodeId\tToNodeId\n", "% sym unweighted\n"]
)
def test_a_list_that_says_it_is_undirected_is_refused_until_told(source, advice, top):
    links = {"01": 1, "12": 1, "20": 1, "23": 1}
    text = top + listed(links, "{a}\t{b}")
    undirected, directed = advice(source(text), "says that it is undirected")
    assert edges(source(text, **undirected)) == both_ways(links)
    assert edges(source(text, **directed)) == links
    assert edges(source(top + listed(both_ways(links), "{a}\t{b}"))) == both_ways(links)


def test_a_list_that_says_it_is_not_undirected_is_read(source):
    assert edges(source("# directed, not undirected\n" + listed(RING))) == RING


def test_half_a_network_is_completed_as_advised(source, advice):
    (undirected,) = advice(source("a,b,3\nb,c,2\n"), "spectral radius 0")
    assert edges(source("a,b,3\nb,c,2\n", **undirected)) == both_ways({"ab": 3, "bc": 2})
    triangle = ",a,b,c\na,1,,\nb,3,1,\nc,4,2,1\n"
    undirected, _ = advice(source(triangle), "half of it is blank")
    assert edges(source(triangle, **undirected)) == both_ways(RING) | {"aa": 1, "bb": 1, "cc": 1}
    advice(source("a,b,3\nb,a,2\n", **undirected), "a to b and its reverse have different weights")


@pytest.mark.parametrize(
    ("header", "row", "plus", "minus"),
    [
        ("", "{a},{b},{sign}", "+", "-"),
        ("", "{a} {b} 2 {sign}", "+", "-"),
        ("source,target,sign\n", "{a},{b},{sign}", "1", "-1"),
        ("source,target,weight,sign\n", "{a},{b},2,{sign}", "+", "-"),
        ("source,target,sign,weight\n", "{a},{b},{sign},2", "1.0", "-1.0"),
        ("source,target,weight,effect\n", "{a},{b},2,{sign}", "Excitatory", "Inhibitory"),
        ("source,target,weight,pre_type\n", "{a},{b},2,{sign}", "E", "I"),
        ("source,target,is_inhibitory\n", "{a},{b},{sign}", "0", "1"),
    ],
)
def test_signs_are_honoured(source, header, row, plus, minus):
    signs = {"01": 1, "12": -1, "23": 1, "30": -1, "13": 1, "02": -1}
    text = header + "".join(
        row.format(a=a, b=b, sign=plus if sign > 0 else minus) + "\n"
        for (a, b), sign in signs.items()
    )
    size = 2 if "2" in row else 1
    assert edges(source(text)) == {pair: size * sign for pair, sign in signs.items()}


def test_doubtful_signs_are_refused_and_other_columns_are_no_signs(source, advice):
    text = "source,target,weight,sign\na,b,3,+\nb,a,2,-\nb,b,1,unknown\n"
    advice(source(text), "row 4: 'unknown' is no sign; .* `types`")
    advice(source("pre,post,type\na,b,E\nb,a,I\nb,b,M\n"), "row 4: 'M' is no sign")
    assert edges(source(text, types=["+", "-"])) == {"ab": 3, "ba": -2}
    advice(source(text.replace("1,unknown", "-1,+")), "row 4: '\\+' has a negative weight")
    text = "source,target,weight,post_type,note\n" + listed(RING, "{a},{b},{weight},inhibitory,-")
    assert edges(source(text)) == RING


@pytest.mark.parametrize(
    ("header", "sent", "received"),
    [("Cell 1,Cell 2,Type,Number", "S", "R"), ("from,to,view,weight", "out", "in")],
)
def test_edges_listed_as_sent_and_as_received_are_refused_until_told(
    source, advice, header, sent, received
):
    rows = f"{{a}},{{b}},{sent},{{weight}}\n{{b}},{{a}},{received},{{weight}}"
    text = f"{header}\n{listed(RING, rows)}c,muscle,NMJ,6\n"
    first, second, _, fourth = header.split(",")
    for settings in {}, {"columns": [first, second, fourth]}:
        advice(source(text, **settings), "row 2: .* set `types` to those to keep")
        assert edges(source(text, **settings, types=[sent])) == RING
    advice(source(text, types=["T"]), f"no column has the types T; there are {sent.lower()}")


def test_reciprocal_edges_are_not_taken_for_echoes(source):
    rows = "{a},{b},{weight},chemical,left\n{b},{a},{weight},chemical,right"
    assert edges(source("pre,post,weight,type,pre_side\n" + listed(RING, rows))) == both_ways(RING)


@pytest.mark.parametrize(
    "text",
    [
        "Cell 1,Cell 2,Kind,weight\n" + listed(RING, "{a},{b},chem,{weight}"),
        "i,j,delay,note,Weight\n" + listed(RING, "{a},{b},0.5,new,{weight}"),
    ],
)
def test_the_weight_is_found_by_its_title(source, text):
    assert edges(source(text)) == RING


def test_neither_an_edge_nor_a_remark_is_taken_for_a_header(source):
    assert edges(source("x,1,3\n1,2,4\n2,x,2\n")) == {"x1": 3, "12": 4, "2x": 2}
    assert edges(source("# from one to another\n" + listed(RING, "{a} {b} {weight}"))) == RING


def test_the_advice_on_headers_works(source, advice):
    text = listed(RING, "{a},{b},chem,{weight}")
    advice(source(text), "set `header` to a name for each column, among them weight")
    assert edges(source(text, header=["a", "b", "kind", "weight"])) == RING
    names = ["target", "source", "weight"]
    assert edges(source("i,j,w\n" + listed(RING, "{b},{a},{weight}"), header=names)) == RING
    text = "x,y\na,b\nb,a\n"
    as_header, as_edge, _ = advice(source(text), "could be a header or an edge")
    assert set(edges(source(text, **as_header))) == {"ab", "ba"}
    assert set(edges(source(text, **as_edge))) == {"xy", "ab", "ba"}
    assert edges(source("0,3,0\n0,0,2\n4,0,0\n", header=["a", "b", "c"])) == RING


@pytest.mark.parametrize(
    ("header", "separator"), [("source;target;weight\n", ";"), ("", ";"), ("", "\t"), ("", " ")]
)
def test_weights_may_have_decimal_commas(source, header, separator):
    links = {"ab": 1.5, "bc": 2.25, "ca": 0.5, "ac": 4.75, "ba": 1.1}
    text = header + listed(links).replace(",", separator).replace(".", ",")
    assert edges(source(text)) == links


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,,3,\nb,,,2\nc,4,,\n",
        "My cells\n\ncell;a;b;c\na;;3;\nb;;;2\nc;4;;\n",
        "\ta\tb\tc\na\t\t3\nb\t\t\t2\nc\t4\n",
        ",,FRONT,,BACK,\n,,a,b,c,\nFRONT,a,,3,,a\n,b,,,2,b\nBACK,c,4,,,c\n,,a,b,c,\n",
    ],
)
def test_blanks_are_zeros_in_a_matrix_that_has_none(source, text):
    assert edges(source(text)) == RING


def test_a_gap_or_a_code_among_weights_is_refused_until_told(source, advice):
    for gap, message in ("", "there is a gap"), ("NA", "there is a gap"), ("-999", "may be a code"):
        text = f",a,b,c\na,{gap},3,0\nb,0,0,2\nc,4,0,0\n"
        assert (
            edges(source(text, **advice(source(text), f"column a, row 2: .*{message}")[0])) == RING
        )


def test_an_array_may_have_codes_too(source):
    weights = np.array([[np.nan, 3], [2, -99.9]], np.float32)
    assert edges(source(weights, missing=[-99.9])) == {"01": 3, "10": 2}


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,False,True,False\nb,False,False,True\nc,True,False,False\n",
        "a b c\nFALSE TRUE FALSE\nFALSE FALSE TRUE\nTRUE FALSE FALSE\n",
    ],
)
def test_a_matrix_may_be_true_and_false(source, text):
    assert edges(source(text)) == dict.fromkeys(RING, 1)


def test_a_matrix_may_have_units_that_only_receive(source, advice):
    expected = RING | {"am": 1, "cm": 6, "cn": 2}
    grouped = ",,HEAD,,TAIL,MUSCLE,,\n,,a,b,c,m,n,\nHEAD,a,,3,,1,,a\n,b,,,2,,,b\nTAIL,c,4,,,6,2,c\n"
    assert edges(source(grouped)) == expected
    plain = ",a,b,c,m,n\na,0,3,0,1,0\nb,0,0,2,0,0\nc,4,0,0,6,2\n"
    (as_matrix,) = advice(source(plain), "not square: it has 3 rows and 5 columns")
    assert edges(source(plain, **as_matrix)) == expected


@pytest.mark.parametrize(
    "text",
    ["a b c\nb c\nc d\nd a\n", "# made by hand\na,b,c\nb,c\nc,d\nd,a\n", "d a\nb c\nc d\na b c\n"],
)
def test_an_adjacency_list_keeps_every_neighbour(source, advice, text):
    expected = dict.fromkeys(["ab", "ac", "bc", "cd", "da"], 1)
    assert edges(source(text, ".adjlist")) == expected
    assert edges(source(text, **advice(source(text), "layout: adjacency")[0])) == expected


@pytest.mark.parametrize("text", ["0 1 2\n1 2\n2 3\n3 0\n", "0 1 2 3 4\n1 2\n2 3\n3 0\n4 0\n5 0\n"])
def test_an_adjacency_list_of_numbers_is_not_misread(source, advice, text):
    (adjacency, *_) = advice(source(text), "layout: adjacency")
    assert len(edges(source(text, **adjacency))) == sum(row.count(" ") for row in text.split("\n"))


@pytest.mark.parametrize("mark", ["%", "%%"])
def test_matrix_market_is_read_as_it_declares(source, mark):
    text = mark + "MatrixMarket matrix coordinate real {}\n% a ring\n3 3 3\n2 1 3\n3 2 2\n3 1 4\n"
    lower = {"21": 3, "32": 2, "31": 4}
    assert edges(source(text.format("symmetric"))) == both_ways(lower)
    assert edges(source(text.format("general"))) == lower
    upper = {pair[::-1]: -weight for pair, weight in lower.items()}
    assert edges(source(text.format("skew-symmetric"))) == lower | upper


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_array])
def test_what_scipy_writes_is_read_back(source, form):
    scipy.io.mmwrite(written := io.BytesIO(), form([[0, 1.5e-7], [-2, 0]]))
    assert edges(source(written.getvalue().decode(), source="column")) == {"21": 1.5e-7, "12": -2}


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("real general\n2 2 1\n1 2 1,5\n", "'1 2 1,5' is no real entry"),
        ("integer general\n2 2 1\n1 2 1.5\n", "is no integer entry"),
        ("pattern general\n2 2 1\n1 2 7\n", "is no pattern entry"),
        ("real symmetric\n2 2 2\n1 2 7\n2 1 7\n", "lists a pair twice"),
        ("real general\n2 2 3\n1 2 7\n", "cannot be read as Matrix Market"),
        ("real general\n2 3 1\n1 2 7\n", "not square"),
        ("real general\n900000 900000 1\n1 2 7\n", "900000 units; a network may have 2 to 8192"),
    ],
)
def test_matrix_market_that_contradicts_itself_is_refused(source, advice, rest, message):
    advice(source("%%MatrixMarket matrix coordinate " + rest), message)


@pytest.mark.parametrize("write", [nx.write_graphml, nx.write_gml, nx.write_gexf, nx.write_pajek])
@pytest.mark.parametrize("kind", [nx.DiGraph, nx.Graph, nx.MultiDiGraph, nx.MultiGraph])
def test_what_networkx_writes_is_read_back(source, write, kind):
    graph, expected = kind(), RING | {"aa": -1.5}
    graph.add_weighted_edges_from((*pair, float(weight)) for pair, weight in expected.items())
    graph.add_node("alone")
    if graph.is_multigraph():
        graph.add_edge("a", "b", weight=1.0)
        expected["ab"] += 1
    write(graph, written := io.BytesIO())
    read = source(written.getvalue().decode())
    assert edges(read) == (expected if graph.is_directed() else both_ways(expected))
    assert prepare(read)["name"].values.tolist() == ["a", "alone", "b", "c"]


def graphml(keys, *contents):
    links = zip(RING, contents, strict=True)
    return (
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}'
        '<graph edgedefault="directed"><node id="a"/><node id="b"/><node id="c"/>'
        + "".join(f'<edge source="{a}" target="{b}">{own}</edge>' for (a, b), own in links)
        + "</graph></graphml>"
    )


def test_a_graphs_attributes_get_the_care_that_columns_do(source, advice):
    assert edges(source(graphml("", "", "", ""))) == dict.fromkeys(RING, 1)
    key = '<key id="k" for="edge" attr.name="{}" attr.type="{}"><default>{}</default></key>'
    data = '<data key="k">{}</data>'.format
    assert edges(source(graphml(key.format("weight", "double", 4), data(3), data(2), ""))) == RING
    signed = graphml(key.format("sign", "string", "+"), "", data("-"), "")
    assert edges(source(signed)) == {"ab": 1, "bc": -1, "ca": 1}
    delays = graphml(key.format("delay", "int", 4), data(3), data(2), "")
    advice(source(delays), "delay may or may not hold the weights")
    assert edges(source(delays, columns=["source", "target", "delay"])) == RING
    advice(source(signed[:-20]), "cannot be read as GraphML")
    advice(source(signed.replace("</graph>", "</graph><graph ></graph>")), "several graphs")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("*Vertices 4\n*Arcs\n1 2\n2 3\n3 4\n4 1\n", dict.fromkeys(["12", "23", "34", "41"], 1)),
        (
            '*Network x\n% mixed\n*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'
            "*Arcs\n1 2 3 c Red\n*Edges\n2 3\n",
            {"ab": 3, "bc": 1, "cb": 1},
        ),
        ("*vertices 3\n*arcslist\n1 2 3\n3 1\n", {"12": 1, "13": 1, "31": 1}),
        ("*Vertices 2\n*Matrix\n0 1.5\n2 0\n", {"12": 1.5, "21": 2}),
    ],
)
def test_every_section_of_a_pajek_file_counts(source, text, expected):
    assert edges(source(text, ".net")) == expected


def test_too_wide_a_matrix_is_refused_before_it_is_read(source):
    with pytest.raises(LeewayError, match="a row of 9000 values; the limit is 8192"):
        source(("0," * 8999 + "1\n") * 3).check_input()


@pytest.mark.parametrize(
    ("title", "plus", "minus"),
    [
        ("type", "Ex", "In"),
        ("type", "EPSP", "IPSP"),
        ("type", "1", "-1"),
        ("synapse_sign", "1", "-1"),
        ("isInhibitory", "FALSE", "TRUE"),
        ("effect", "stimulation", "inhibition"),
    ],
)
def test_signs_have_many_spellings(source, title, plus, minus):
    text = f"source,target,weight,{title}\na,b,3,{plus}\nb,a,2,{minus}\n"
    assert edges(source(text)) == {"ab": 3, "ba": -2}
    assert edges(source("source,target,weight,side\na,b,3,1\nb,a,2,-1\n")) == {"ab": 3, "ba": 2}


@pytest.mark.parametrize(
    ("title", "one_way", "two_way"), [("is_electrical", 0, 1), ("direction", "->", "<->")]
)
def test_two_way_edges_have_many_spellings(source, advice, title, one_way, two_way):
    text = f"source,target,weight,{title}\na,b,3,{one_way}\nb,c,2,{two_way}\n"
    reverse, _ = advice(source(text), "listed one way")
    assert edges(source(text, **reverse)) == {"ab": 3, "bc": 2, "cb": 2}


def test_a_header_that_puts_the_target_first_is_not_read_backwards(source, advice):
    text = "target_gene,regulator,weight\n" + listed(RING, "{b},{a},{weight}")
    advice(source(text), "the target comes first; set `columns")
    assert edges(source(text, columns=["regulator", "target_gene", "weight"])) == RING
    text = "post/pre,a,b,c\na,0,0,4\nb,3,0,0\nc,0,2,0\n"
    (by_column,) = advice(source(text), "the rows are the targets")
    assert edges(source(text, **by_column)) == RING


@pytest.mark.parametrize(("sizes", "row"), [("3 5", "{a} {b}"), ("3 3 5", "{a} {b} 1")])
def test_a_line_of_sizes_is_no_edge(source, advice, sizes, row):
    links = dict.fromkeys(["12", "23", "31", "13", "21"], 1)
    text = f"{sizes}\n{listed(links, row)}"
    (as_edge,) = advice(source(text), "row 1: this could be the numbers of units and of edges")
    assert len(edges(source(text, **as_edge))) == 6
    assert edges(source(listed(links, row))) == links


def test_a_relation_may_stand_between_the_units(source, advice):
    text = listed(RING, "{a} binds {b}")
    advice(source(text), "among them source and target")
    assert edges(source(text, header=["source", "kind", "target"])) == dict.fromkeys(RING, 1)


def test_a_pajek_label_may_hold_a_space_or_an_apostrophe(source):
    text = '*Vertices 2\n1 O\'Neil\n2\t"b c" 0.1 0.2\n*Arcs\n1 2\n2 1\n'
    assert prepare(source(text))["name"].values.tolist() == ["b c", "o'neil"]
