// The labels that the browser holds. Each is stored by itself, under its model and its message, so that neither a
// second tab nor a new triage loses any. A page also reads those of the same assistant's earlier models.
//
// A label has any of `intent` and `entities`. It is a draft until it is `done` or `leftOut`, and then it also has
// its message's `expect` and `fingerprints`, and the `time` of that decision.

const LABEL_KEY = /^dietlite (\w{16}) (.*)$/s;
const SAME_ASSISTANT = 0.8; // the share of the smaller model's intents and entity types that the other has too

class Labels {
  #model;
  #labels = new Map(); // by text
  #unstored = new Map(); // what the browser refused to keep
  others = new Map(); // by the id of another assistant's model: its name, and its labels by text

  constructor(model) {
    this.#model = model;
    this.read();
  }

  get isAtRisk() {
    return this.#unstored.size > 0;
  }

  get(text) {
    return this.#labels.get(text);
  }

  entries() {
    return [...this.#labels];
  }

  set(text, label) {
    // The clock may have been set back, and the later label must win all the same.
    const stamped = { ...label, time: Math.max(Date.now(), (this.get(text)?.time ?? 0) + 1) };
    this.#store(text, stamped);
  }

  // Makes another model's labels this assistant's.
  takeOver(id) {
    for (const [text, label] of this.others.get(id).labels) {
      if (isLater(label, this.get(text))) this.#store(text, label);
      if (!this.isAtRisk) localStorage.removeItem(`dietlite ${id} ${text}`);
    }
    this.read();
  }

  read() {
    this.#labels = new Map(this.#unstored);
    this.others = new Map();
    const isOurs = new Map();
    for (const key of storedKeys()) {
      const [, id, text] = key.match(LABEL_KEY) ?? [];
      const label = id && stored(key);
      if (!label) continue;
      if (!isOurs.has(id)) isOurs.set(id, this.#isSameAssistant(id));
      if (isOurs.get(id)) {
        if (isLater(label, this.get(text))) this.#labels.set(text, label);
      } else if (label.done) {
        if (!this.others.has(id)) this.others.set(id, { name: describeModel(id), labels: new Map() });
        this.others.get(id).labels.set(text, label);
      }
    }
  }

  #store(text, label) {
    this.#labels.set(text, label);
    try {
      localStorage.setItem(`dietlite-model ${this.#model.id}`, JSON.stringify(this.#model));
      localStorage.setItem(`dietlite ${this.#model.id} ${text}`, JSON.stringify(label));
      this.#unstored.delete(text);
    } catch {
      this.#unstored.set(text, label);
    }
  }

  #isSameAssistant(id) {
    const own = this.#model;
    const other = stored(`dietlite-model ${id}`);
    if (id === own.id) return true;
    if (!other) return false;
    if (own.project && other.project) return own.project === other.project;
    const shared = own.names.filter((name) => other.names.includes(name));
    return shared.length >= SAME_ASSISTANT * Math.min(own.names.length, other.names.length);
  }
}

function isLater(label, other) {
  return !other || (label.time ?? 0) > (other.time ?? 0);
}

function describeModel(id) {
  const model = stored(`dietlite-model ${id}`);
  return model?.project ?? model?.path ?? "an earlier model";
}

// A browser may be set to refuse all storage.

function storedKeys() {
  try {
    return Object.keys(localStorage);
  } catch {
    return [];
  }
}

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}
