// Shows one level's classes, opens a class or a pair of them, and finds nodes.
(() => {
  const { domains, relations, views, opening, stable } = JSON.parse(byId("explorer-data").textContent);
  const buttons = every("#levels button");
  const PAGE = 200;
  const MOST_FOUND = 12;
  const MOST_BLOCKS = 300;
  let view = recalled("level", views.length) ?? opening;
  // A class is kept as one of its finest parts, so that it can be found again at any level.
  let opened = { d: 0, fine: 0, marked: undefined };
  const ends = { source: undefined, target: undefined };

  const count = (number) => number.toLocaleString("en-US");
  const counted = (number, noun, nouns = `${noun}s`) => `${count(number)} ${number === 1 ? noun : nouns}`;
  const rounded = (number) => Number(number.toPrecision(3)).toLocaleString("en-US", { maximumFractionDigits: 20 });
  const levelOf = (d, v = view) => domains[d].levels[views[v].levels[d]];
  const classOf = (d, node) => levelOf(d).holder[domains[d].fine[node]];
  const chance = (d, node) => (levelOf(d).percent[node] / 100).toFixed(2);
  const folded = (text) => text.normalize("NFKD").replace(/[^\p{L}\p{N}]/gu, "").toLowerCase() || text.trim();

  function title(d, k, v = view) {
    const name = levelOf(d, v).names[k];
    return `${domains[d].title}${k + 1}${name ? `: ${name}` : ""}`;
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

  // The button that was pressed may be gone, so the focus moves to the class.
  function visit(d, k, marked) {
    open({ d, marked, fine: marked === undefined ? levelOf(d).holder.indexOf(k) : domains[d].fine[marked] });
    byId("class").querySelector("h3").focus();
  }

  function classTable(domain, d) {
    const level = levelOf(d);
    const rows = membersOf(d).map((members, k) => {
      const leading = domain.bare ? "" : members.slice(0, 5).map((node) => domain.nodes[node]).join(", ") + (level.sizes[k] > 5 ? ",\u00a0…" : "");
      const about = make("div", {}, link(title(d, k), () => visit(d, k)), ` ${level.traits[k]}`, make("div", { className: "leading" }, leading));
      const mark = level.stable[k] && views[view].holds[d] ? make("div", { className: "held" }, "stable") : "";
      return [about, count(level.sizes[k]), level.sure[k].toFixed(2), make("div", {}, level.stability[k].toFixed(2), mark)];
    });
    const made = table([[domain.bare ? "class" : "class and surest members"], ["size", 1], ["probability", 1], ["stability", 1]], rows);
    level.rows = [...made.rows].slice(1);
    return made;
  }

  function show(v) {
    view = v;
    remember({ level: v });
    buttons.forEach((button, own) => button.setAttribute("aria-pressed", own === v));
    byId("levels").scrollLeft = buttons[v].offsetLeft - 40;
    every("[data-level]").forEach((part) => (part.hidden = Number(part.dataset.level) !== v));
    byId("classes").replaceChildren(...domains.map(classTable));
    find();
    open(opened);
    showPair();
  }

  // The classes of the next view, finer or coarser, in which this domain has others.
  function kin(d, k, step, words) {
    const v = views.findIndex((other) => other.levels[d] === views[view].levels[d] + step);
    if (v < 0) return "";
    const classes = new Set(levelOf(d, v).holder.filter((_, fine) => levelOf(d).holder[fine] === k));
    const links = [...classes].sort((a, b) => a - b).flatMap((own) => [", ", link(title(d, own, v), () => { show(v); visit(d, own); })]);
    return make("p", { className: "kin" }, `${words} level ${views[v].levels[d] + 1}'s `, ...links.slice(1), ".");
  }

  // This level's blocks with links. Each end is a domain and a class.
  function blocks() {
    return (views[view].unpacked ??= views[view].blocks.map(([r, from, to, sum, cells]) => {
      const relation = relations[r];
      return { relation, from: [relation.ends[0], from], to: [relation.ends[1], to], sum, cells };
    }));
  }
  const is = (end, wanted) => !wanted || (end[0] === wanted[0] && end[1] === wanted[1]);
  const only = (kind) => relations.every((relation) => relation.kind === kind);
  const amount = ({ relation, sum }) => (relation.kind === "real" ? "–" : count(sum));
  const density = ({ relation, sum, cells }) => (relation.kind === "real" ? rounded(sum / cells) : `${rounded((100 * sum) / cells)}%`);
  const densityTitle = only("real") ? "mean" : relations.some((relation) => relation.kind === "real") ? "mean, or share of pairs" : "of pairs";
  const [noun, nouns] = only("category") ? ["category", "categories"] : ["relation", "relations"];
  const amountTitle = only("links") ? "links" : "cells";

  function linkTable(d, k) {
    const partners = new Map();
    for (const block of blocks()) {
      const [sends, receives] = [is(block.from, [d, k]), is(block.to, [d, k])];
      if (!sends && !receives) continue;
      const way = sends && receives ? "within" : !block.relation.directed ? "with" : sends ? "to" : "from";
      const other = sends ? block.to : block.from;
      const key = `${way} ${other}`;
      if (!partners.has(key)) partners.set(key, { way, other, own: [], links: 0 });
      partners.get(key).own.push(block);
      partners.get(key).links += block.relation.kind === "real" ? block.cells : block.sum;
    }
    if (!partners.size) return relations.some((relation) => relation.ends.includes(d)) ? make("p", {}, "No links to list.") : "";
    const several = relations.length > 1;
    // Blocks come largest first, so the first category is the commonest.
    const summary = (own) => (only("category") ? `${own[0].relation.name} ${density(own[0])}` : counted(own.length, "relation"));
    const rows = [...partners.values()].sort((a, b) => b.links - a.links).map(({ way, other, own, links }) => [
      way === "within" ? "within itself" : make("span", {}, `${way} `, link(title(...other), () => visit(...other))),
      links ? count(links) : "–",
      several ? link(summary(own), () => pickPair(own[0])) : density(own[0]),
    ]);
    return make("div", { id: "links", className: "table" }, table([[only("links") ? "linked" : "paired"], [amountTitle, 1], [only("category") ? "commonest" : several ? "in" : densityTitle, 1]], rows));
  }

  function memberList(d, k, most) {
    const level = levelOf(d);
    const members = membersOf(d)[k];
    const item = (node) => make("li", { tabIndex: -1 }, make("span", {}, domains[d].nodes[node]), make("small", {}, ` ${chance(d, node)}`));
    const list = make("ul", { id: "members" }, ...members.slice(0, most).map(item));
    if (members.length > most) {
      list.append(link(`${count(members.length - most)} more`, () => {
        list.replaceWith(memberList(d, k, 5 * most));
        byId("members").children[most].focus();
      }));
    } else if (members.length < level.sizes[k]) {
      list.append(`levels.csv has the other ${count(level.sizes[k] - members.length)}.`);
    }
    return list;
  }

  function open(chosen) {
    const { d, fine, marked } = (opened = chosen);
    const level = levelOf(d);
    const k = level.holder[fine];
    remember({ domain: d || undefined, part: fine, node: marked });
    byId("classes").querySelector(".open")?.classList.remove("open");
    level.rows[k].classList.add("open");
    byId("classes").scrollTop += level.rows[k].getBoundingClientRect().top - byId("classes").getBoundingClientRect().top - 150;
    const verdict = !level.stable[k] ? `not stable, as that takes ${stable}` : views[view].holds[d] ? "stable" : "not stable, as other draws do not find this level again";
    byId("class").replaceChildren(
      make("h3", { tabIndex: -1 }, title(d, k)),
      marked === undefined ? "" : make("p", {}, make("mark", {}, domains[d].nodes[marked]), ` is in it with probability ${chance(d, marked)}.`),
      make("p", {}, [counted(level.sizes[k], "member"), `stability ${level.stability[k].toFixed(2)} (${verdict})`, level.traits[k]].filter(Boolean).join("; ")),
      make("p", { className: "kin" }, link("Back to the list", () => level.rows[k].querySelector("button").focus())),
      kin(d, k, 1, "Part of"),
      kin(d, k, -1, "Made of"),
      linkTable(d, k),
      make("p", { className: "kin" }, "Members, each with its probability:"),
      memberList(d, k, PAGE),
    );
    byId("class").scrollTop = 0;
  }

  function pickPair({ from, to }) {
    [ends.source, ends.target] = [from, to].map(([d, k]) => [d, levelOf(d).holder.indexOf(k)]);
    showPair();
    byId("ends").scrollIntoView();
    byId("pair-summary").focus();
  }

  function showPair() {
    if (!byId("pair")) return;
    const [source, target] = ["source", "target"].map((end, position) => {
      const chosen = ends[end] && [ends[end][0], levelOf(ends[end][0]).holder[ends[end][1]]];
      const offered = new Set(relations.map((relation) => relation.ends[position]));
      const options = [...offered].flatMap((d) => levelOf(d).sizes.map((_, k) => new Option(title(d, k), `${d},${k}`)));
      byId(end).replaceChildren(new Option("any class", ""), ...options);
      byId(end).value = chosen?.join() ?? "";
      remember({ [`${end}_domain`]: ends[end]?.[0] || undefined, [end]: ends[end]?.[1] });
      return chosen;
    });
    const found = blocks().filter(({ from, to, relation }) => (is(from, source) && is(to, target)) || (!relation.directed && is(to, source) && is(from, target)));
    const shown = source && target ? found : found.slice(0, MOST_BLOCKS);
    const named = relations.length > 1;
    const amounts = (own) => (only("real") ? [] : [own]);
    const rows = shown.map((block) => [...(named ? [block.relation.name] : []), title(...block.from), title(...block.to), ...amounts(amount(block)), count(block.cells), density(block)]);
    const oriented = relations.some((relation) => relation.directed);
    byId("pair").replaceChildren(table([...(named ? [[noun]] : []), [oriented ? "from" : "between"], [oriented ? "to" : "and"], ...amounts([amountTitle, 1]), ["pairs", 1], [densityTitle, 1]], rows));
    byId("pair-summary").textContent = [
      `${named && source && target ? counted(found.length, noun, nouns) : counted(found.length, only("category") ? "row" : "block")}${only("links") ? " with links" : ""}.`,
      shown.length < found.length ? `These ${shown.length} have the most; pick classes for the others.` : "",
      views[view].omitted ? `This page leaves out the level's ${count(views[view].omitted)} smallest blocks.` : "",
    ].join(" ");
  }

  // Whole names first, then those that start with the text, then those that hold it.
  function find() {
    const text = folded(byId("find").value);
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
      make("li", {}, link(domains[d].nodes[node], () => visit(d, undefined, node)), make("small", {}, ` ${title(d, classOf(d, node))}, probability ${chance(d, node)}`)));
    const listed = domains.reduce((sum, domain) => sum + domain.nodes.length, 0);
    const partly = domains.some((domain) => domain.nodes.length < domain.size);
    if (found.length > MOST_FOUND) items.push(`and ${count(found.length - MOST_FOUND)} more. `);
    if (text && !found.length) items.push("No node here has that name. ");
    if (text && partly) items.push(`This page holds ${count(listed)} of the nodes; levels.csv has all.`);
    byId("found").replaceChildren(...items);
    return found[0];
  }

  // The class that was chosen before a reload, as a domain and a finest part.
  function recalledClass(domainName, partName) {
    const d = recalled(domainName, domains.length) ?? 0;
    const fine = recalled(partName, levelOf(d).holder.length);
    return fine === undefined ? undefined : [d, fine];
  }

  buttons.forEach((button, v) => (button.onclick = () => show(v)));
  byId("find").oninput = () => {
    const [d, node] = find() ?? [];
    remember({ find: byId("find").value });
    open(node === undefined ? { ...opened, marked: undefined } : { d, marked: node, fine: domains[d].fine[node] });
  };
  for (const end of byId("pair") ? ["source", "target"] : []) {
    ends[end] = recalledClass(`${end}_domain`, end);
    byId(end).onchange = () => {
      const [d, k] = byId(end).value.split(",").map(Number);
      ends[end] = k === undefined ? undefined : [d, levelOf(d).holder.indexOf(k)];
      showPair();
    };
  }
  const [d, fine] = recalledClass("domain", "part") ?? [0, levelOf(0).holder.indexOf(0)];
  opened = { d, fine, marked: recalled("node", domains[d].nodes.length) };
  byId("find").value = choices.get("find") ?? "";
  addEventListener("DOMContentLoaded", () => show(view));
})();
