// The user's place on a page: what has the focus, and which details are open. It outlives the nodes themselves.

const focusable = "a, button, input, select, textarea, summary, [tabindex], tbody tr";

// keepingPlace runs a change to a container's content, and then puts the user back on the same control, at the same
// height on the screen.
export function keepingPlace(container, change) {
  const focused = container.contains(document.activeElement) ? describeFocus(container) : null;
  const openDetails = new Set([...container.querySelectorAll("details[open] > summary")].map(identify));
  change();
  for (const summary of container.querySelectorAll("summary")) {
    summary.parentElement.open = openDetails.has(identify(summary));
  }
  if (!focused) {
    return;
  }
  const control = alike(container, focused.identity)[focused.index];
  if (!control) {
    document.querySelector("main").focus({ preventScroll: true });
    return;
  }
  focusInPlace(control);
  scrollBy(0, control.getBoundingClientRect().top - focused.top);
}

// focusInPlace gives any element the focus, without scrolling to it.
export function focusInPlace(target) {
  if (target.tabIndex < 0) {
    target.tabIndex = -1;
  }
  target.focus({ preventScroll: true });
}

function describeFocus(container) {
  const control = document.activeElement;
  const identity = identify(control);
  return { identity, index: alike(container, identity).indexOf(control), top: control.getBoundingClientRect().top };
}

function alike(container, identity) {
  return [...container.querySelectorAll(focusable)].filter((control) => identify(control) === identity);
}

function identify(control) {
  const name = control.getAttribute("href") ?? control.getAttribute("name") ?? control.ariaLabel;
  return `${control.tagName} ${name ?? control.textContent}`;
}
