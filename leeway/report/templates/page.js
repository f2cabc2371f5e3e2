// A page on disk cannot ask whether a file exists, but it can try to show one. Files beside the
// report become links only if they are there, so a copy that is sent alone has no dead ones.
if (document.body.dataset.neighbour) {
  const probe = new Image();
  probe.onload = () => {
    for (const link of document.querySelectorAll("[data-file]")) link.href = link.dataset.file;
    for (const part of document.querySelectorAll(".files")) part.hidden = false;
  };
  probe.src = document.body.dataset.neighbour;
}

function unfoldTarget() {
  const target = document.getElementById(location.hash.slice(1));
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
  target?.scrollIntoView();
}
addEventListener("hashchange", unfoldTarget);
unfoldTarget();

let unfoldedToPrint = [];
addEventListener("beforeprint", () => {
  unfoldedToPrint = [...document.querySelectorAll("details:not([open], .unprinted)")];
  for (const fold of unfoldedToPrint) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of unfoldedToPrint) fold.open = false;
});
