const { sections, series } = JSON.parse(document.getElementById("data").textContent);
const parts = [];
const pickers = [];
const lastChosen = new Map();

function bringToLife(section) {
  const { chart, table, choice } = sections[section.dataset.place];
  delete section.dataset.place;
  const [title, chartHolder, tableHolder, choiceHolder] = ["h2", ".chart", ".table", ".choice"].map(
    (selector) => section.querySelector(selector),
  );
  const drawing = chartHolder && new Drawing(chartHolder, series);
  const rows = table && new Table(tableHolder, title.textContent, table);
  parts.push(...[drawing, rows].filter(Boolean));
  const show = (option) => {
    drawing?.show(option?.chart ?? chart);
    rows?.show(option);
  };
  if (!choice?.options.length) return show();
  const picker = new Picker(choiceHolder, choice, show, (name) => {
    lastChosen.set(choice.noun, name);
    for (const other of pickers) {
      if (other !== picker && other.choice.noun === choice.noun) other.follow(name);
    }
  });
  if (lastChosen.has(choice.noun)) picker.follow(lastChosen.get(choice.noun));
  pickers.push(picker);
}

const layOut = () => parts.forEach((part) => part.holder.checkVisibility?.() === false || part.layOut());

// The appendix is drawn when it is first opened, since nothing folded can be measured.
const appendix = document.querySelector("details");
const unfold = () => appendix.open && appendix.querySelectorAll("[data-place]").forEach(bringToLife);
document.querySelectorAll("body > [data-place]").forEach(bringToLife);
appendix.addEventListener("toggle", unfold);

// A phone's address bar changes the height as it scrolls, which needs no new layout.
let width = innerWidth;
addEventListener("resize", () => {
  if (width !== innerWidth && !isOnPaper()) layOut();
  width = innerWidth;
});
for (const [event, isPrinting] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => {
    document.body.classList.toggle("paper", isPrinting);
    layOut();
  });
}
document.body.classList.add("ready");
