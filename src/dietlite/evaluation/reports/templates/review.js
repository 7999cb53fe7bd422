// Whatever comes from the log or the model goes into the page as text, never as markup. Offsets count code points.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const card = byId("card");
const list = byId("list").tBodies[0];
const FIELDS = ["intent", "entity", "role"];
const labels = new Labels(data.model);

const messages = []; // those under review: the chosen ones, and then those that were added from groups
let current = 0;
let group = null; // while a group is reviewed, the indices of its messages
let anchor = 0; // the selection runs from this token to the one at the cursor
let cursor = 0;
let typed = {}; // by field: what was typed for the current message, and is not confirmed yet

// Labels

// Where the user has not said otherwise, it has the model's guesses.
function labelOf(message) {
  return { intent: message.guess ?? "", entities: message.entities, ...labels.get(message.text) };
}

function isLabelled(label) {
  return Boolean(label?.done) && (label.intent.trim() !== "" || data.intents.length === 0);
}

function isDecided(label) {
  return isLabelled(label) || Boolean(label?.leftOut);
}

// Changes a label without accepting it.
function change(message, changes) {
  labels.set(message.text, { ...labels.get(message.text), ...changes });
}

function decide(message, decision) {
  const { expect, fingerprints } = message;
  labels.set(message.text, { ...labelOf(message), expect, fingerprints, done: false, leftOut: false, ...decision });
}

// Names

// The project's intents, entity types or roles, and those that earlier labels have added.
function knownNames(field) {
  const done = labels.entries().map(([, label]) => label).filter(isLabelled);
  if (field === "intent") return [...new Set([...data.intents, data.fallback, ...done.map((label) => label.intent)])];
  const marked = [...done, ...messages.map(labelOf)].flatMap((label) => label.entities).map((entity) => entity[field]);
  return [...new Set([...(field === "role" ? data.roles : data.entity_types), ...marked])].filter(Boolean);
}

// The known name that was meant, such as PERSON for person. Any other name is a new one.
function meant(field, text) {
  const plain = (name) => name.toLowerCase().replace(/[\s_.-]/g, "");
  const known = knownNames(field);
  const name = text.trim();
  return known.includes(name) ? name : (known.find((one) => plain(one) === plain(name)) ?? name);
}

function hint(field, text, noun) {
  const name = meant(field, text);
  const known = knownNames(field);
  if (name !== text.trim()) return `is taken as ${name}`;
  const isKnown = name === "" || known.includes(name) || name.split("+").every((part) => known.includes(part));
  return isKnown ? "" : `a new ${noun}`;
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
  if (message.decided_by) ranked[0].note = "says the LLM";
  return [...ranked, { key: "0", name: data.fallback, note: "out of scope" }];
}

function choiceButton({ key, name, note }) {
  const button = element("button", element("kbd", key), " ", element("bdi", name), " ", element("small", note));
  button.addEventListener("click", () => chooseIntent(name));
  return button;
}

function drawCard() {
  const message = messages[current];
  const label = labelOf(message);
  const facts = [
    group ? `${group.indexOf(current) + 1} of ${group.length} in this group` : `${current + 1} of ${messages.length}`,
    message.count === 1 ? "seen once" : `seen ${message.count.toLocaleString("en")} times`,
    message.fallback_reason && `fell back as ${message.fallback_reason}`,
    message.expect.length && `the bot had asked for ${message.expect.join(", ")}`,
    isLabelled(label) && "labelled",
    label.leftOut && "left out",
  ];
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  drawText(message, label.entities);
  const duplicates = message.near_duplicates.flatMap((text) => [" · ", element("bdi", text)]);
  byId("duplicates").replaceChildren(...(duplicates.length ? ["Also written as: ", ...duplicates.slice(1)] : []));
  byId("guesses").replaceChildren(...choices(message).map(choiceButton));
  const entity = label.entities.find((one) => overlaps(one, selection()));
  byId("intent").value = typed.intent ?? label.intent;
  byId("entity").value = typed.entity ?? entity?.entity ?? "";
  byId("role").value = typed.role ?? entity?.role ?? "";
  drawHints();
}

function drawHints() {
  byId("intent-hint").textContent = hint("intent", byId("intent").value, "intent");
  const ofEntity = [hint("entity", byId("entity").value, "entity type"), hint("role", byId("role").value, "role")];
  byId("entity-hint").textContent = ofEntity.filter(Boolean).join(" · ");
}

function drawList() {
  messages.forEach((message, index) => {
    const label = labelOf(message);
    const row = list.rows[index];
    row.cells[1].textContent = isLabelled(label) ? `✓ ${label.intent}` : label.leftOut ? "left out" : "";
    row.classList.toggle("current", index === current);
  });
}

function drawProgress() {
  const here = messages.map(labelOf).filter(isLabelled).length;
  const earlier = labels.entries().filter(([, label]) => isLabelled(label)).length - here;
  byId("progress").value = `${here} of ${messages.length} labelled${earlier ? `, and ${earlier} from earlier reviews` : ""}`;
  byId("problem").hidden = !labels.isAtRisk;
}

function drawOthers() {
  const items = [...labels.others].map(([id, other]) => {
    const button = element("button", "They belong here");
    button.addEventListener("click", () => {
      labels.takeOver(id);
      draw();
    });
    const [[text, { intent }]] = other.labels;
    const example = element("small", "such as “", element("bdi", text), "”: ", element("bdi", intent));
    return element("li", `${other.labels.size} ${other.labels.size === 1 ? "label" : "labels"} of `, element("bdi", other.name), " ", example, " ", button);
  });
  byId("others").hidden = items.length === 0;
  byId("others").querySelector("ul").replaceChildren(...items);
}

function draw() {
  for (const field of FIELDS) {
    byId(field).list.replaceChildren(...knownNames(field).map((name) => new Option("", name)));
  }
  drawProgress();
  drawList();
  drawOthers();
  byId("nothing").hidden = messages.length > 0;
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
  return messages.length - 1;
}

function returnToCard() {
  draw();
  card.focus();
}

function goTo(index) {
  current = Math.max(0, Math.min(index, messages.length - 1));
  if (!group?.includes(current)) group = null;
  anchor = 0;
  cursor = 0;
  typed = {};
  returnToCard();
}

function goToUndecided() {
  const index = messages.findIndex((message) => !isDecided(labelOf(message)));
  group = null;
  goTo(index < 0 ? current : index);
}

// Goes to the next message or the one before. After the last of a group, the review goes on with what is left.
function step(by) {
  if (!group) return goTo(current + by);
  const position = Math.max(0, group.indexOf(current) + by);
  return position < group.length ? goTo(group[position]) : goToUndecided();
}

// Choosing the intent accepts the message, with the entities that it shows.
function chooseIntent(text) {
  const intent = meant("intent", text);
  if (intent === "" && data.intents.length) {
    byId("intent").focus();
    return false;
  }
  if (typed.entity?.trim() || typed.role !== undefined) markSelection();
  decide(messages[current], { intent, done: true });
  typed = {};
  returnToCard();
  return true;
}

function accept() {
  if (chooseIntent(byId("intent").value)) step(1);
}

function leaveOut() {
  decide(messages[current], { leftOut: true });
  step(1);
}

function select(index, extend) {
  cursor = Math.max(0, Math.min(index, messages[current].tokens.length - 1));
  if (!extend) anchor = cursor;
  drawCard();
}

function moveCursor(toTheRight, extend) {
  const isRightToLeft = getComputedStyle(byId("text")).direction === "rtl";
  select(cursor + (toTheRight === isRightToLeft ? -1 : 1), extend);
}

// Puts these entities in the place of those at the selection.
function replaceSelected(...entities) {
  const others = labelOf(messages[current]).entities.filter((one) => !overlaps(one, selection()));
  change(messages[current], { entities: [...others, ...entities].sort((one, other) => one.start - other.start) });
  typed = { intent: typed.intent };
}

function markSelection() {
  const entity = meant("entity", byId("entity").value);
  if (!entity) return;
  const role = meant("role", byId("role").value) || undefined;
  const { start, end } = selection();
  const replaced = labelOf(messages[current]).entities.find((one) => overlaps(one, { start, end }));
  replaceSelected({ start, end, entity, role, group: replaced?.entity === entity ? replaced.group : undefined });
}

function mark() {
  if (!byId("entity").value.trim()) return byId("entity").focus();
  markSelection();
  returnToCard();
}

function unmark() {
  replaceSelected();
  returnToCard();
}

function dropTyped(field) {
  delete typed[field];
  returnToCard();
}

// Proposes the intent for each member that is still open, and goes through the members.
function reviewGroup(members, intent) {
  group = members.map(add);
  for (const member of members) {
    if (!isDecided(labelOf(member))) change(member, { intent });
  }
  goTo(group[0]);
  card.scrollIntoView();
}

// A row of the download. dietlite's readers pass over one whose status is `skipped`.
function toRow(text, { intent, entities, expect, fingerprints, leftOut, time }) {
  const review = { reviewed_at: new Date(time ?? 0).toISOString(), fingerprints };
  if (leftOut) return { text, status: "skipped", ...review };
  return { text, intent: intent.trim() || null, entities, expect: expect?.length ? expect : undefined, ...review };
}

// It has this assistant's decisions of all weeks, so that a download that was forgotten or replaced loses nothing.
function download() {
  const decided = labels.entries().filter(([, label]) => isDecided(label));
  decided.sort(([, one], [, other]) => (one.time ?? 0) - (other.time ?? 0));
  const lines = decided.map(([text, label]) => JSON.stringify(toRow(text, label)) + "\n");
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
  ArrowDown: () => step(1),
  ArrowUp: () => step(-1),
  ArrowRight: (event) => moveCursor(true, event.shiftKey),
  ArrowLeft: (event) => moveCursor(false, event.shiftKey),
  i: () => edit("intent"),
  e: () => edit("entity"),
  x: unmark,
  d: download,
};

function actionInField(event) {
  if (!card.contains(event.target)) return null;
  if (event.key === "Escape") return () => dropTyped(event.target.id);
  if (event.key !== "Enter") return null;
  return event.target.id === "intent" ? () => chooseIntent(event.target.value) : mark;
}

function actionFor(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || messages.length === 0) return null;
  if (event.target.matches("input")) return actionInField(event);
  if (event.key === "Enter" && event.target.matches("button, summary")) return null;
  const choice = choices(messages[current]).find(({ key }) => key === event.key);
  if (choice) return () => chooseIntent(choice.name);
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
for (const field of FIELDS) {
  byId(field).addEventListener("input", ({ target }) => {
    typed[field] = target.value;
    drawHints();
  });
}
byId("text").addEventListener("click", ({ target, shiftKey }) => {
  if (target.dataset.index) select(Number(target.dataset.index), shiftKey);
});
list.addEventListener("click", ({ target }) => goTo(target.closest("tr").sectionRowIndex));
for (const form of document.forms) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    reviewGroup(data.groups[form.dataset.group], meant("intent", form.elements.intent.value));
  });
}
window.addEventListener("beforeunload", (event) => {
  if (labels.isAtRisk) event.preventDefault();
});
window.addEventListener("storage", () => {
  labels.read(); // another tab has changed them
  draw();
});

// A message is not asked for again if one of its copies was decided on in an earlier review.
const reviewed = new Set(labels.entries().flatMap(([, label]) => (isDecided(label) && label.fingerprints) || []));
const isWanted = (message) => labels.get(message.text) || !message.fingerprints.some((one) => reviewed.has(one));
data.messages.filter(isWanted).forEach(add);
data.groups.flat().filter((message) => labels.get(message.text)).forEach(add);
if (messages.length) goToUndecided();
else draw();
