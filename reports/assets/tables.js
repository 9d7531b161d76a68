// A cell is its text, or [shown, saved], or [shown, saved, sort key]. See reports/cells.py.
const shownOf = (cell) => (Array.isArray(cell) ? cell[0] : cell);
const savedOf = (cell) => (Array.isArray(cell) ? cell[1] : cell);
const keyOf = (cell) => (Array.isArray(cell) ? cell.at(-1) : null);

const ROWS_ON_SCREEN = 10;
const ROWS_ON_PAPER = 100;
const ROWS_WITHOUT_PAGES = 15;
const LONGEST_WORD = 32; // a longer one has to break somewhere
const LONGEST_PHRASE = 36; // a longer text needs a wide column
const LONGEST_IN_A_CARD = 10; // a longer text takes a card's whole width

// Empty cells come last in both directions.
function sortAs(type, compare) {
  const order = (sign) => (a, b) =>
    a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b);
  DataTable.type(type, { order: { asc: order(1), desc: order(-1) } });
}
sortAs("figure", (a, b) => a - b);
sortAs("words", new Intl.Collator("en", { numeric: true }).compare);

// DataTables reads what it displays, and also what it searches, as HTML.
function column(heading, place, isFigure) {
  const escaped = (text) => DataTable.util.escapeHtml(text);
  const searched = (text) => (isFigure ? `${text} ${text.replaceAll(",", "")}` : text);
  return {
    data: null,
    type: isFigure ? "figure" : "words",
    className: isFigure ? "number" : "",
    orderSequence: isFigure ? ["desc", "asc", ""] : ["asc", "desc", ""],
    render(_, use, row) {
      const text = shownOf(row[place]);
      if (use === "sort") return isFigure ? keyOf(row[place]) : text || null;
      return escaped(use === "filter" ? searched(text) : text);
    },
    createdCell: (cell, _, row) => fill(cell, heading, shownOf(row[place])),
  };
}

// Each word is kept whole, since a browser would break an id or a date at its hyphens.
function fill(cell, heading, text) {
  const pieces = text.split(/(\s+)/).filter(Boolean);
  const isWhole = (piece) => piece.length <= LONGEST_WORD && /^[!-\u2e7f]+$/.test(piece.trim());
  const longestLine = Math.max(...text.split("\n").map((line) => line.length));
  cell.replaceChildren(
    ...pieces.map((piece) => (isWhole(piece) ? element("span", { className: "word" }, piece) : piece)),
  );
  cell.dataset.heading = heading;
  cell.classList.toggle("unbroken", pieces.some((piece) => piece.length > LONGEST_WORD));
  cell.classList.toggle("prose", longestLine > LONGEST_PHRASE);
  cell.classList.toggle("stacked", text.includes("\n"));
  cell.classList.toggle("broad", longestLine > LONGEST_IN_A_CARD);
}

// Formulas were disarmed when the page was written. The mark tells Excel that this is UTF-8.
function download(title, headings, rows) {
  const quoted = (value) => (typeof value === "string" ? `"${value.replaceAll('"', '""')}"` : value);
  const lines = [headings, ...rows].map((row) => `${row.map(savedOf).map(quoted).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  const name = title.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-").slice(0, 60) ?? "table";
  element("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

class Table {
  constructor(holder, title, data) {
    Object.assign(this, { holder, title, data, name: title, total: data.total });
    const table = holder.querySelector("table");
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    table.tBodies[0].replaceChildren();
    this.note = element("p", { className: "note left-out" });
    const wider = element("p", { className: "note wider" }, "Scroll sideways for more columns →");
    holder.replaceChildren(table, wider, this.note);
    // Past its columns, a row may have a list of values that are saved in their place.
    const saved = (row) => row[headings.length] ?? row;
    const save = () =>
      download(this.name, data.headings, this.api.rows({ search: "applied" }).data().toArray().map(saved));
    this.api = new DataTable(table, {
      columns: headings.map((heading, place) => column(heading, place, data.figures[place])),
      order: [],
      autoWidth: false,
      layout: {
        topStart: { search: { text: "", placeholder: "Search this table" } },
        topEnd: element("button", { type: "button", className: "download", onclick: save }, "Download CSV"),
        bottomStart: "info",
        bottomEnd: { paging: { buttons: 5, firstLast: false } },
      },
      language: {
        info: "Rows _START_ to _END_ of _TOTAL_",
        infoEmpty: "",
        infoFiltered: "(found among _MAX_)",
        emptyTable: "There are no rows.",
        zeroRecords: "No row matches.",
      },
    });
    holder.querySelector("input").ariaLabel = `Search ${title}`;
    this.api.on("draw", () => this.fit());
  }

  // All rows, or those of the option that a reader chose.
  show(option) {
    const [first, end] = option?.rows ?? [0, this.data.total];
    const rows = this.data.rows.slice(first, end);
    if (option?.rows) this.name = `${this.title} ${option.name}`;
    this.note.textContent =
      rows.length < end - first
        ? `This page holds the first ${count(rows.length)} of ${count(end - first)} rows. The other ` +
          `${count(end - first - rows.length)} are left out of its search and its download too.`
        : "";
    this.api.clear().rows.add(rows);
    this.layOut();
  }

  layOut() {
    const rows = this.api.rows().count();
    const onScreen = rows > ROWS_WITHOUT_PAGES ? ROWS_ON_SCREEN : ROWS_WITHOUT_PAGES;
    this.api.page.len(isOnPaper() ? ROWS_ON_PAPER : onScreen).draw();
  }

  fit() {
    const { classList } = this.holder;
    classList.remove("cards", "scrolls");
    classList.toggle("one-page", this.api.page.info().pages <= 1);
    if (this.holder.querySelector("table").offsetWidth > this.holder.clientWidth + 1) {
      classList.add(isNarrow() || isOnPaper() ? "cards" : "scrolls");
    }
  }
}
