"""Which attributes mattered, and which views there are, in words."""

from irm.blockmodel.posterior.views import ViewPosterior
from irm.relations.listing import counted, some


def views_facts(fit: ViewPosterior) -> list[str]:
    return [*(_views(fit) if fit.has_views else []), *_attributes(fit)]


def _views(fit: ViewPosterior) -> list[str]:
    table, counts = (
        fit.views,
        fit.view_classes.groupby(["view", "domain"], sort=False)["class"].max(),
    )
    low, high = min(fit.view_counts), max(fit.view_counts)
    spread = f"{low}" if low == high else f"{low} to {high}"
    lines = [f"{counted(table['view'].max(), 'view')}; the draws have {spread}. View 1 is above."]
    for view, members in table.groupby("view"):
        classes = " x ".join(map(str, counts[view]))
        surest = members.sort_values("probability", ascending=False, kind="stable")["relation"]
        lines.append(f"View {view} has {classes} class{'es' * (classes != '1')}: {some(surest, 6)}")
    return lines


def _attributes(fit: ViewPosterior) -> list[str]:
    table = fit.attributes.sort_values("explained", ascending=False, kind="stable")
    mattered = table["probability"] > 0.5
    lines = [
        f"{row['attribute']!r} informs the classes (probability {row['probability']:.2f}); "
        f"they explain {row['explained']:.0%} of it."
        for row in table[mattered].to_dict("records")
    ]
    if not mattered.all():
        lines.append(f"No clear bearing on the classes: {some(table['attribute'][~mattered], 12)}")
    lines += [
        f"Given their classes, nodes alike in {row['attribute']!r} link "
        f"{row['homophily']:.1f} times as often."
        for row in table[~table["homophily"].between(0.8, 1.25)].to_dict("records")
    ]
    return lines
