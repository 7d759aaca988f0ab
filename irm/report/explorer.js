// Shows one level's classes, opens a class, and finds nodes. Users' text only ever becomes text nodes.
"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const { domains, relations, views } = JSON.parse(byId("explorer-data").textContent);
  const buttons = [...byId("levels").querySelectorAll("button")];
  const pictures = [...byId("pictures").children];
  const WAYS = ["to", "from", "with"];
  const PAGE = 200;
  const MOST_FOUND = 12;
  let view = 0;
  let opened = null;

  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }
  const count = (number) => number.toLocaleString("en-US");
  const rounded = (number) => Number(number.toPrecision(3)).toLocaleString("en-US", { maximumFractionDigits: 20 });
  const link = (text, onclick) => make("button", { className: "link", onclick }, text);
  const levelOf = (d, v = view) => domains[d].levels[views[v].levels[d]];
  const classOf = (d, node) => levelOf(d).holder[domains[d].fine[node]];
  const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[\s_]+/g, " ").toLowerCase();

  function title(d, k, v = view) {
    const name = levelOf(d, v).names[k];
    return `${domains.length > 1 ? domains[d].name || "node" : "class"} ${k + 1}${name ? `: ${name}` : ""}`;
  }

  // Each column is its heading and whether it holds numbers.
  function table(columns, rows) {
    const cell = (tag) => (content, c) => make(tag, { className: columns[c][1] ? "number" : "" }, content);
    const head = make("tr", {}, ...columns.map(([heading]) => heading).map(cell("th")));
    return make("table", {}, head, ...rows.map((row) => make("tr", {}, ...row.map(cell("td")))));
  }

  // The surest first, to one decimal. The nodes come best linked first, and the sort is stable.
  function membersOf(d) {
    const level = levelOf(d);
    if (!level.members) {
      const tenths = (node) => Math.round(level.percent[node] / 10);
      level.members = level.sizes.map(() => []);
      domains[d].fine.forEach((fine, node) => level.members[level.holder[fine]].push(node));
      level.members.forEach((own) => own.sort((a, b) => tenths(b) - tenths(a)));
    }
    return level.members;
  }

  function classTable(domain, d) {
    const level = levelOf(d);
    const rows = membersOf(d).map((members, k) => {
      const leading = members.slice(0, 5).map((node) => domain.nodes[node]).join(", ");
      const about = make("div", {}, link(title(d, k), () => open(d, k)), ` ${level.traits[k]}`,
        make("div", { className: "leading" }, leading + (level.sizes[k] > 5 ? ", …" : "")));
      return [about, count(level.sizes[k]), level.sure[k].toFixed(2), level.stability[k].toFixed(2)];
    });
    const made = table([["class and surest members"], ["size", 1], ["probability", 1],
      ["stability", 1]], rows);
    level.rows = [...made.rows].slice(1);
    return made;
  }

  function show(v) {
    view = v;
    buttons.forEach((button, own) => button.setAttribute("aria-pressed", own === v));
    pictures.forEach((picture, own) => (picture.hidden = own !== v));
    byId("classes").replaceChildren(...domains.map(classTable));
    find();
  }

  // The next view, finer or coarser, in which this domain has other classes.
  function neighbour(d, step) {
    return views.findIndex((other) => other.levels[d] === views[view].levels[d] + step);
  }

  function kin(d, k, step, words) {
    const v = neighbour(d, step);
    if (v < 0) return "";
    const classes = new Set(levelOf(d, v).holder.filter((_, fine) => levelOf(d).holder[fine] === k));
    const links = [...classes].sort((a, b) => a - b).flatMap((own) => [", ", link(title(d, own, v), () => { show(v); open(d, own); })]);
    return make("p", { className: "kin" }, `${words} level ${views[v].levels[d] + 1}'s `, ...links.slice(1), ".");
  }

  function linkTable(d, k) {
    const blocks = views[view].links[d][k];
    if (!blocks.length) return make("p", {}, "No links to list.");
    const real = blocks.some(([r]) => relations[r].real);
    const rows = blocks.map(([r, way, otherDomain, other, sum, cells]) => [
      otherDomain === d && other === k ? "within itself" : make("span", {}, `${WAYS[way]} `, link(title(otherDomain, other), () => open(otherDomain, other))),
      relations[r].real ? "–" : count(sum),
      relations[r].real ? rounded(sum / cells) : `${rounded((100 * sum) / cells)}%`,
      ...(relations.length > 1 ? [relations[r].name] : []),
    ]);
    const columns = [["largest blocks"], ["links", 1], [real ? "mean" : "of pairs", 1], ...(relations.length > 1 ? [["relation"]] : [])];
    return make("div", { id: "links", className: "table" }, table(columns, rows));
  }

  function memberList(d, k, marked, most) {
    const level = levelOf(d);
    const members = membersOf(d)[k];
    const shown = members.slice(0, most);
    if (members.includes(marked) && !shown.includes(marked)) shown.unshift(marked);
    const item = (node) => make("li", {}, make(node === marked ? "mark" : "span", {}, domains[d].nodes[node]), make("small", {}, ` ${(level.percent[node] / 100).toFixed(2)}`));
    const list = make("ul", { id: "members" }, ...shown.map(item));
    if (members.length > most) {
      list.append(link(`${count(members.length - most)} more`, () => list.replaceWith(memberList(d, k, marked, 5 * most))));
    } else if (members.length < level.sizes[k]) {
      list.append(`levels.csv has the other ${count(level.sizes[k] - members.length)}.`);
    }
    return list;
  }

  function open(d, k, marked) {
    const level = levelOf(d);
    opened = { d, marked, fine: marked === undefined ? level.holder.indexOf(k) : domains[d].fine[marked] };
    byId("classes").querySelector(".open")?.classList.remove("open");
    level.rows[k].classList.add("open");
    byId("classes").scrollTop += level.rows[k].getBoundingClientRect().top - byId("classes").getBoundingClientRect().top - 150;
    byId("class").replaceChildren(
      make("h3", {}, title(d, k)),
      make("p", {}, [`${count(level.sizes[k])} member${level.sizes[k] > 1 ? "s" : ""}`, level.traits[k]].filter(Boolean).join("; ")),
      kin(d, k, 1, "Part of"),
      kin(d, k, -1, "Made of"),
      linkTable(d, k),
      memberList(d, k, marked, PAGE),
    );
    byId("class").scrollTop = 0;
  }

  // Whole names first, then those that start with the text, then those that hold it.
  function find() {
    const text = folded(byId("find").value.trim());
    const ranks = [[], [], []];
    if (text) {
      domains.forEach((domain, d) => {
        domain.folded ??= domain.nodes.map(folded);
        domain.folded.forEach((name, node) => {
          if (name.includes(text)) ranks[name === text ? 0 : name.startsWith(text) ? 1 : 2].push([d, node]);
        });
      });
    }
    const found = ranks.flat();
    const items = found.slice(0, MOST_FOUND).map(([d, node]) =>
      make("li", {}, link(domains[d].nodes[node], () => open(d, classOf(d, node), node)), make("small", {}, ` ${title(d, classOf(d, node))}`)));
    const listed = domains.reduce((sum, domain) => sum + domain.nodes.length, 0);
    const partly = domains.some((domain) => domain.nodes.length < domain.size);
    if (found.length > MOST_FOUND) items.push(`and ${count(found.length - MOST_FOUND)} more. `);
    if (text && !found.length) items.push("No node here has that name. ");
    if (text && partly) items.push(`This page holds ${count(listed)} of the nodes; levels.csv has all.`);
    byId("found").replaceChildren(...items);
    return found[0];
  }

  buttons.forEach((button, v) => (button.onclick = () => {
    show(v);
    open(opened.d, levelOf(opened.d).holder[opened.fine], opened.marked);
  }));
  byId("find").oninput = () => {
    const [d, node] = find() ?? [];
    if (node !== undefined) open(d, classOf(d, node), node);
  };
  document.querySelectorAll(".scripted").forEach((element) => (element.hidden = false));
  show(pictures.findIndex((picture) => !picture.hidden));
  open(0, 0);
})();
