const search = document.getElementById("search");
const kind = document.getElementById("kind");
const rows = [...document.querySelectorAll("#mistakes tbody tr")].map((row) => {
  const labels = [...row.querySelectorAll("mark")].map((mark) => mark.dataset.label);
  return { row, words: [row.textContent, ...labels].join(" ").replace(/\s+/g, " ").toLowerCase() };
});

function filter() {
  const wanted = search.value.trim().replace(/\s+/g, " ").toLowerCase();
  for (const { row, words } of rows) {
    const matches = words.includes(wanted) && row.dataset.wrong.includes(kind.value);
    row.hidden = !matches;
  }
  const shown = rows.filter(({ row }) => !row.hidden);
  document.getElementById("shown").value = `${shown.length} of ${rows.length} shown.`;
}

search.addEventListener("input", filter);
kind.addEventListener("change", filter);
document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-search]");
  if (!link) return;
  search.value = link.dataset.search;
  kind.value = "";
  filter();
  document.getElementById("mistakes").scrollIntoView();
});
filter();
