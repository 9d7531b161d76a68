// Users' text only ever becomes a text node or a property, and never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const count = (number) => number.toLocaleString("en");
const isOnPaper = () => document.body.classList.contains("paper");
const isNarrow = () => matchMedia("(max-width: 600px)").matches;
