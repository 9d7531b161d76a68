// A list of accounts, stories, series or places, with a field that narrows it.
class Picker {
  constructor(holder, choice, show, tellOthers) {
    Object.assign(this, { choice, show });
    const { noun, plural, options, total, order } = choice;
    this.label = noun[0].toUpperCase() + noun.slice(1);
    this.list = element("select", { onchange: () => tellOthers(this.pick(this.list.value)) });
    this.field = element("input", {
      type: "search",
      placeholder: `Find among ${count(options.length)} ${plural}`,
      ariaLabel: `Find among the ${plural}`,
      oninput: () => this.narrow() && tellOthers(this.pick(this.list.value)),
    });
    this.missing = element("p", { className: "note missing", role: "status" });
    this.chosen = element("p", { className: "chosen" });
    this.told = element("p", { className: "told", ariaLive: "polite" });
    const held =
      options.length < total
        ? `This page holds the ${order} ${count(options.length)} of ${count(total)} ${plural}, and ` +
          `leaves out ${count(total - options.length)}.`
        : "";
    const controls = element("div", { className: "picker" }, element("label", {}, this.label, this.list), this.field);
    if (total > 1) holder.append(controls, this.missing, this.chosen);
    holder.append(element("p", { className: "note left-out" }, held), this.told);
    this.narrow();
    this.pick(0);
  }

  // Tells whether anything matches. A whole name goes before the names that only contain it.
  narrow() {
    const typed = this.field.value.trim().toLowerCase();
    const names = this.choice.options.map(({ name }) => name.toLowerCase());
    const isWhole = (place) => names[place] === typed || names[place].endsWith(`(${typed})`);
    const places = [...names.keys()].filter((place) => names[place].includes(typed));
    places.sort((a, b) => isWhole(b) - isWhole(a));
    this.missing.textContent = places.length ? "" : `No ${this.choice.noun} on this page matches.`;
    if (!places.length) return false;
    this.list.replaceChildren(...places.map((place) => new Option(this.choice.options[place].name, place)));
    return true;
  }

  pick(place) {
    const option = this.choice.options[place];
    this.list.value = place;
    this.chosen.textContent = `${this.label}: ${option.name} (one of ${count(this.choice.total)})`;
    this.told.textContent = option.text;
    this.show(option);
    return option.name;
  }

  follow(name) {
    const place = this.choice.options.findIndex((option) => option.name === name);
    if (place < 0) return;
    this.field.value = "";
    this.narrow();
    this.pick(place);
  }
}
