// A page that is opened from disk may not start the theme's search from its file, so it is started from its text.
window.Worker = class extends Worker {
  constructor() {
    super(URL.createObjectURL(new Blob([searchSource], {type: "text/javascript"})));
  }

  // The search would read --option as "without this word", and a symbol such as p as the start of any word. ^1 means "exactly".
  postMessage(message) {
    if (typeof message.data !== "string") return super.postMessage(message);
    const words = message.data.match(/[\p{L}\p{N}_]+/gu) ?? [];
    super.postMessage({...message, data: words.map(word => (word.length < 4 ? `${word}^1` : word)).join(" ")});
  }
};
