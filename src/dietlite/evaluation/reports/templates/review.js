// Whatever comes from the log or the model goes into the page as text, never as markup. Offsets count code points.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const card = byId("card");
const list = byId("list").tBodies[0];

const messages = []; // those under review: the chosen ones, and then those that were added from groups
let current = 0;
let anchor = 0; // the selection runs from this token to the one at the cursor
let cursor = 0;

// Labels. Each is stored by itself under its message, so that neither a second tab nor a new triage loses any.

const unstored = new Map(); // what the browser refused to keep

function storedLabel(message) {
  try {
    return unstored.get(message.text) ?? JSON.parse(localStorage.getItem(storageKey(message)));
  } catch {
    return null;
  }
}

function storageKey(message) {
  return `dietlite ${data.assistant} ${message.text}`;
}

function labelOf(message) {
  return storedLabel(message) ?? { intent: message.guess ?? "", entities: message.entities, done: false };
}

function store(message, changes) {
  const label = { ...labelOf(message), ...changes };
  try {
    localStorage.setItem(storageKey(message), JSON.stringify(label));
    unstored.delete(message.text);
  } catch {
    unstored.set(message.text, label);
    byId("problem").hidden = false;
  }
}

function isLabelled(label) {
  return label.done && (label.intent.trim() !== "" || data.intents.length === 0);
}

// Drawing

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function selection() {
  const { tokens } = messages[current];
  return { start: tokens[Math.min(anchor, cursor)][0], end: tokens[Math.max(anchor, cursor)][1] };
}

function overlaps(one, other) {
  return one.start < other.end && other.start < one.end;
}

function drawText(message, entities) {
  const characters = [...message.text];
  const selected = selection();
  const line = byId("text");
  line.replaceChildren();
  let position = 0;
  let open; // the entity of the last token, and its mark
  message.tokens.forEach(([start, end], index) => {
    const gap = characters.slice(position, start).join("");
    const word = element("span", characters.slice(start, end).join(""));
    word.dataset.index = index;
    word.classList.toggle("selected", overlaps(selected, { start, end }));
    position = end;

    const entity = entities.find((one) => overlaps(one, { start, end }));
    if (!entity) {
      line.append(gap, word);
    } else if (entity === open?.entity) {
      open.mark.append(gap, word);
    } else {
      open = { entity, mark: element("mark", word) };
      open.mark.dataset.label = [entity.entity, entity.role, entity.group].filter(Boolean).join(" · ");
      line.append(gap, open.mark);
    }
  });
}

// The intents that a key chooses: 1 is the model's guess, and 0 the fallback.
function choices(message) {
  if (data.intents.length === 0) return [];
  const guesses = [{ name: message.guess, confidence: message.confidence }, ...message.alternatives];
  const ranked = guesses.map(({ name, confidence }, index) => ({ key: `${index + 1}`, name, note: confidence.toFixed(2) }));
  return [...ranked, { key: "0", name: data.fallback, note: "out of scope" }];
}

function choiceButton({ key, name, note }) {
  const button = element("button", element("kbd", key), " ", element("bdi", name), " ", element("small", note));
  button.addEventListener("click", () => correct({ intent: name }));
  return button;
}

function drawCard() {
  const message = messages[current];
  const label = labelOf(message);
  const facts = [
    `${current + 1} of ${messages.length}`,
    message.count === 1 ? "seen once" : `seen ${message.count.toLocaleString("en")} times`,
    message.fallback_reason && `fell back as ${message.fallback_reason}`,
    message.expect.length && `the bot had asked for ${message.expect.join(", ")}`,
    isLabelled(label) && "labelled",
  ];
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  drawText(message, label.entities);
  const duplicates = (message.near_duplicates ?? []).flatMap((text) => [" · ", element("bdi", text)]);
  byId("duplicates").replaceChildren(...(duplicates.length ? ["Also written as: ", ...duplicates.slice(1)] : []));
  byId("intent").value = label.intent;
  drawWhetherNew(label.intent);
  byId("guesses").replaceChildren(...choices(message).map(choiceButton));
  const entity = label.entities.find((one) => overlaps(one, selection()));
  byId("entity").value = entity?.entity ?? "";
  byId("role").value = entity?.role ?? "";
}

function drawWhetherNew(intent) {
  const isKnown = (name) => name === "" || name === data.fallback || data.intents.includes(name);
  byId("is-new").hidden = isKnown(intent.trim()) || intent.split("+").every(isKnown);
}

function drawRow(index) {
  const label = labelOf(messages[index]);
  const row = list.rows[index];
  row.cells[1].textContent = isLabelled(label) ? `✓ ${label.intent}` : "";
  row.classList.toggle("labelled", isLabelled(label));
  row.classList.toggle("current", index === current);
}

function draw() {
  byId("progress").value = `${list.querySelectorAll(".labelled").length} of ${messages.length} labelled`;
  card.hidden = messages.length === 0;
  if (messages.length) drawCard();
}

// What the user can do

// Adds a message to the review, unless it is there already. Returns its index.
function add(message) {
  const known = messages.findIndex((one) => one.text === message.text);
  if (known >= 0) return known;
  const count = element("td", message.count.toLocaleString("en"));
  count.className = "n";
  list.append(element("tr", element("td", element("bdi", message.text)), element("td"), count));
  messages.push(message);
  drawRow(messages.length - 1);
  return messages.length - 1;
}

function goTo(index) {
  const left = current;
  current = Math.max(0, Math.min(index, messages.length - 1));
  anchor = 0;
  cursor = 0;
  drawRow(left);
  drawRow(current);
  draw();
  card.focus();
}

function correct(changes) {
  store(messages[current], { ...changes, done: true });
  drawRow(current);
  draw();
  card.focus();
}

function accept() {
  if (!isLabelled({ ...labelOf(messages[current]), done: true })) return byId("intent").focus();
  store(messages[current], { done: true });
  goTo(current + 1);
}

function leaveOut() {
  store(messages[current], { done: false });
  goTo(current + 1);
}

function select(index, extend) {
  cursor = Math.max(0, Math.min(index, messages[current].tokens.length - 1));
  if (!extend) anchor = cursor;
  draw();
}

function moveCursor(toTheRight, extend) {
  const isRightToLeft = getComputedStyle(byId("text")).direction === "rtl";
  select(cursor + (toTheRight === isRightToLeft ? -1 : 1), extend);
}

function unselectedEntities() {
  return labelOf(messages[current]).entities.filter((one) => !overlaps(one, selection()));
}

function mark() {
  const entity = byId("entity").value.trim();
  if (!entity) return byId("entity").focus();
  const role = byId("role").value.trim() || undefined;
  const replaced = labelOf(messages[current]).entities.find((one) => overlaps(one, selection()));
  const group = replaced?.entity === entity ? replaced.group : undefined;
  const entities = [...unselectedEntities(), { ...selection(), entity, role, group }];
  correct({ entities: entities.sort((one, other) => one.start - other.start) });
}

function unmark() {
  correct({ entities: unselectedEntities() });
}

function reviewGroup(members, intent) {
  const indices = members.map(add);
  for (const member of members) {
    if (!labelOf(member).done) store(member, { intent });
  }
  goTo(indices.reduce((one, other) => Math.min(one, other)));
  card.scrollIntoView();
}

function download() {
  const lines = messages.flatMap((message) => {
    const label = labelOf(message);
    if (!isLabelled(label)) return [];
    const expect = message.expect.length ? message.expect : undefined;
    return JSON.stringify({ text: message.text, intent: label.intent.trim() || null, entities: label.entities, expect }) + "\n";
  });
  const link = element("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  link.download = "labelled.jsonl";
  link.click();
}

// Keys and clicks

function edit(id) {
  byId(id).focus();
  byId(id).select();
}

const KEYS = {
  Enter: accept,
  s: leaveOut,
  ArrowDown: () => goTo(current + 1),
  ArrowUp: () => goTo(current - 1),
  ArrowRight: (event) => moveCursor(true, event.shiftKey),
  ArrowLeft: (event) => moveCursor(false, event.shiftKey),
  i: () => edit("intent"),
  e: () => edit("entity"),
  x: unmark,
  d: download,
};

function actionInField(event) {
  if (!card.contains(event.target)) return null;
  if (event.key === "Escape") return () => card.focus();
  if (event.key !== "Enter") return null;
  return event.target.id === "intent" ? () => correct({ intent: event.target.value.trim() }) : mark;
}

function actionFor(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || messages.length === 0) return null;
  if (event.target.matches("input")) return actionInField(event);
  if (event.key === "Enter" && event.target.matches("button, summary")) return null;
  const choice = choices(messages[current]).find(({ key }) => key === event.key);
  if (choice) return () => correct({ intent: choice.name });
  // On a keyboard without Latin letters, a key counts by its place.
  const letter = /^[^\0-\x7f]$/.test(event.key) ? event.code.replace("Key", "") : event.key;
  return KEYS[event.key] ?? KEYS[letter.toLowerCase()];
}

document.addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action(event);
});
for (const [id, action] of Object.entries({ accept, skip: leaveOut, mark, unmark, download })) {
  byId(id).addEventListener("click", action);
}
byId("intent").addEventListener("input", ({ target }) => {
  store(messages[current], { intent: target.value });
  drawWhetherNew(target.value);
});
byId("text").addEventListener("click", ({ target, shiftKey }) => {
  if (target.dataset.index) select(Number(target.dataset.index), shiftKey);
});
list.addEventListener("click", ({ target }) => goTo(target.closest("tr").sectionRowIndex));
for (const form of document.forms) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    reviewGroup(data.groups[form.dataset.group], form.elements.intent.value.trim());
  });
}
window.addEventListener("beforeunload", (event) => {
  if (unstored.size) event.preventDefault();
});

data.messages.forEach(add);
data.groups.flat().filter(storedLabel).forEach(add);
draw();
if (messages.length) goTo(messages.findIndex((message) => !isLabelled(labelOf(message))));
