// Adapts the theme's search, which runs in a Worker, to pages on disk and to our terms.
window.Worker = class extends Worker {
  #query = "";

  // A page on disk may not start a Worker from a file, so it is started from its text.
  constructor() {
    super(URL.createObjectURL(new Blob([searchSource], {type: "text/javascript"})));
    this.addEventListener("message", ({data}) => this.#promote(data.data?.items ?? []));
  }

  // The search would read --option as "without this word", and a symbol such as p as the start of any word. ^1 means "exactly".
  postMessage(message) {
    if (typeof message.data !== "string") return super.postMessage(message);
    this.#query = message.data.normalize("NFKC").trim().toLowerCase();
    const words = this.#query.match(/[\p{L}\p{N}_]+/gu) ?? [];
    super.postMessage({...message, data: words.map(word => (word.length < 4 ? `${word}^1` : word)).join(" ")});
  }

  // The search counts words, so two-rate would lose to longer names. A heading that lists the very term comes first.
  #promote(pages) {
    for (const sections of pages) {
      for (const section of sections) {
        const terms = section.title.replace(/<[^>]*>/g, "").replaceAll("&gt;", ">").toLowerCase().split(/[,;:] /);
        if (terms.includes(this.#query)) section.score *= 1e6;
      }
      sections.sort((one, other) => other.score - one.score);
    }
    pages.sort(([one], [other]) => other.score - one.score);
  }
};
