// Elements are built only from nodes and text, never from markup, so nothing that a producer sends can run as script.

const svgNamespace = "http://www.w3.org/2000/svg";
const announcementMilliseconds = 10_000;

// Null, undefined and false are left out, so that an optional child or attribute can be written `condition && value`.
function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

// A child is a node, a string, a number, or an array of children.
export function setChildren(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(isPresent));
}

function populate(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      // The content security policy forbids handlers in attributes.
      node[name] = value;
    } else if (isPresent(value)) {
      node.setAttribute(name, value);
    }
  }
  setChildren(node, children);
  return node;
}

export function element(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

export function svgElement(tag, attributes = {}, ...children) {
  return populate(document.createElementNS(svgNamespace, tag), attributes, children);
}

// updateChildren is setChildren that leaves alone the nodes which have not changed, so that they keep the focus and
// the selected text. A node that stays keeps its own handlers, so those must not depend on what has changed.
export function updateChildren(parent, ...children) {
  const shown = [...parent.childNodes];
  const next = [...element("div", {}, children).childNodes];
  next.forEach((node, index) => (index < shown.length ? updateNode(shown[index], node) : parent.append(node)));
  shown.slice(next.length).forEach((node) => node.remove());
}

function updateNode(shown, next) {
  const differsOnlyInside = shown.cloneNode().isEqualNode(next.cloneNode());
  if (!differsOnlyInside) {
    shown.replaceWith(next);
  } else if (!shown.isEqualNode(next)) {
    updateChildren(shown, ...next.childNodes);
  }
}

// announce has a screen reader say something that the focus has not moved to.
export function announce(text) {
  const message = element("p", {}, text);
  document.querySelector("#announcer").append(message);
  setTimeout(() => message.remove(), announcementMilliseconds);
}
