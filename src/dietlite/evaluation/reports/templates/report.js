// Filters and searches the examples of a page's section.
// A label or a cell is a link to an address such as #mistakes-12. So the keyboard and the Back button work by themselves.
const byId = (id) => document.getElementById(id);
const section = document.querySelector(".filtered");
const rows = [...section.querySelectorAll("tbody tr")].map((row) => {
  const labels = [...row.querySelectorAll("mark")].map((mark) => mark.dataset.label);
  return { row, words: plain([row.textContent, ...labels].join(" ")), filters: row.dataset.filters.split(" ") };
});

function plain(text) {
  return text.trim().replace(/\s+/g, " ").toLowerCase();
}

// The link whose filter is on, if one is.
function chosenLink() {
  return [...document.querySelectorAll("[data-filter]")].find((link) => link.getAttribute("href") === location.hash);
}

function show() {
  const link = chosenLink();
  const number = location.hash.replace(`#${section.id}-`, "");
  const wanted = plain(byId("search").value);
  for (const { row, words, filters } of rows) {
    const isChosen = !link || filters.includes(number);
    row.hidden = !(isChosen && words.includes(wanted) && row.dataset.wrong.includes(byId("kind").value));
  }
  byId("shown").value = `${rows.filter(({ row }) => !row.hidden).length} of ${rows.length} shown.`;
  byId("chosen").hidden = !link;
  byId("chosen-name").textContent = link?.dataset.filter ?? "";
}

function followAddress() {
  const link = chosenLink();
  if (link) {
    byId("search").value = "";
    byId("kind").value = "";
  }
  show();
  if (link) {
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  }
}

byId("search").addEventListener("input", show);
byId("kind").addEventListener("change", show);
window.addEventListener("hashchange", followAddress);
document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-filter]")?.getAttribute("href") === location.hash) followAddress(); // the same one again
});
followAddress();
