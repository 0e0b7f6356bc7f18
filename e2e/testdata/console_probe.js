// The browser tests load this before the console. It only reads the page: all input is real keys, clicks and taps.
// Each function looks at the page anew, since the console replaces its nodes whenever it reads again.
{
  const all = (selector, within = document) => [...(within?.querySelectorAll(selector) ?? [])];
  const textOf = (node) => node?.innerText.replace(/\s+/g, " ").trim() ?? "";
  const frame = () => new Promise(requestAnimationFrame);

  // With no title, this is the whole page.
  function card(title) {
    const heading = all("h2").find((node) => textOf(node) === title);
    return title ? (heading?.parentElement ?? null) : document.querySelector("main");
  }

  function labelOf(control) {
    return control.ariaLabel ?? control.labels?.[0]?.firstChild.textContent ?? textOf(control);
  }

  // control finds one by its whole label or, failing that, by the start of its label.
  function control(label) {
    const within = all("dialog:modal").at(-1) ?? document;
    const shown = all("a, button, input, select, textarea, summary, [tabindex='0']", within).filter((node) =>
      node.checkVisibility(),
    );
    return shown.find((node) => labelOf(node) === label) ?? shown.find((node) => labelOf(node).startsWith(label));
  }

  const announcements = [];
  new MutationObserver((changes) => {
    const inLiveRegions = changes.filter(({ target }) => target.closest?.("[aria-live], [role=alert]"));
    announcements.push(...inLiveRegions.flatMap(({ addedNodes }) => [...addedNodes].map((node) => node.textContent)));
  }).observe(document, { childList: true, subtree: true });

  window.probe = {
    // The announcer is left out: it is not seen, and it keeps words that have left the page.
    text: () => all("#connection, main, body > dialog").map(textOf).join(" "),
    cardText: (title) => textOf(card(title)),
    texts: (selector) => all(selector).map((node) => node.textContent),
    announcements: () => announcements,
    tile: (label) =>
      textOf(
        all(".tile")
          .find((tile) => textOf(tile.firstChild) === label)
          ?.querySelector(".figure"),
      ),
    rows: (title) =>
      all("tbody tr, tfoot tr", card(title)).map((row) =>
        Object.fromEntries([...row.cells].map((cell) => [cell.dataset.name, textOf(cell)])),
      ),
    value: (label) => control(label)?.value ?? "",
    address: (label) => control(label).href,
    hasControl: (label) => Boolean(control(label)),
    markedSpaces: () => all("main .space").filter((node) => parseFloat(getComputedStyle(node, "::after").width)).length,

    // wayTo says where a control is, from the focus.
    wayTo(label) {
      const target = control(label);
      if (!target) {
        return "absent";
      }
      if (target === document.activeElement) {
        return "here";
      }
      const position = document.activeElement.compareDocumentPosition(target);
      return position & Node.DOCUMENT_POSITION_FOLLOWING ? "ahead" : "behind";
    },

    // place is what has the focus, and how far that is from the top of the screen.
    place: () => ({
      label: labelOf(document.activeElement),
      top: Math.round(document.activeElement.getBoundingClientRect().top),
    }),

    // middleOf scrolls to the first match, and gives its middle on the screen.
    async middleOf(selector) {
      document.querySelector(selector).scrollIntoView({ block: "center" });
      await frame();
      const { x, y, width, height } = document.querySelector(selector).getBoundingClientRect();
      return { x: x + width / 2, y: y + height / 2 };
    },

    // clipped names each part that is wider than its room, whether that hides the rest or scrolls.
    async clipped() {
      // A chart is drawn again in a later frame than the one that resizes it.
      await frame();
      await frame();
      const parts = all("html, .card, .banner, .scroll, pre");
      const tooWide = parts.filter((part) => part.scrollWidth > part.clientWidth + 1);
      return tooWide.map((part) => `${part.tagName}.${part.className}: ${textOf(part).slice(0, 60)}`);
    },
  };
}
