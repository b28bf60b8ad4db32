// A page that is opened from a folder may not start a Web Worker, and the search is one. This runs
// the worker's script in a hidden frame instead. Zensical looks for "iframe-worker" in this file's
// name, and would otherwise load such a script from the internet.
if (location.protocol === "file:") {
  window.Worker = class {
    constructor(url) {
      this.frame = Object.assign(document.createElement("iframe"), { hidden: true });
      document.body.append(this.frame);
      const scope = this.frame.contentWindow;
      scope.postMessage = (data) => this.onmessage?.({ data });
      this.loaded = new Promise((onload) => {
        const script = scope.document.createElement("script");
        scope.document.head.append(Object.assign(script, { src: url, onload }));
      });
    }

    postMessage(data) {
      this.loaded.then(() => this.frame.contentWindow.onmessage({ data: structuredClone(data) }));
    }

    terminate() {
      this.frame.remove();
    }
  };
}
