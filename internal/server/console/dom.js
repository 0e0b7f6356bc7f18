// Elements are built only from nodes and text, never from markup, so nothing that a producer sends can run as script.

const svgNamespace = "http://www.w3.org/2000/svg";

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
