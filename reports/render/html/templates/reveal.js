// A link may lead to something that is folded away.
function reveal(id) {
  const target = document.getElementById(id);
  for (let at = target; at; at = at.parentElement) {
    if (at.tagName === "DETAILS") at.open = true;
  }
  return target;
}
addEventListener("click", (event) => {
  const href = event.target.closest("a")?.getAttribute("href");
  if (href?.startsWith("#")) reveal(href.slice(1));
});
reveal(location.hash.slice(1))?.scrollIntoView();
