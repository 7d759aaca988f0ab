import pytest

import irm
from irm.bundled import bundled

# Uses what the bundled theories do not: a supertype, a constant, two uncertain laws for one
# link, a preventer, a chain of effects and an inequality.
ALARMS = """
kind = "theory"
format = 1
[parameters]
rate = 0.4
wired = 0.6
noise = 0.05
[types]
Thing = {}
Button = { parent = "Thing", entities = ["p", "q"] }
Bell = { parent = "Thing", entities = ["bell"] }
[structural]
"Live(Thing)" = "rate"
[causal."Pressed(Button, Trial)"]
form = "bernoulli"
[causal."Muffled(Trial)"]
form = "bernoulli"
[causal."Barks(Trial)"]
form = "noisy-or"
background = 0.2
strengths = { Rings = 0.7 }
[causal."Rings(Bell, Trial)"]
form = "noisy-or"
background = "noise"
strengths = { Pressed = "1 - noise" }
preventers = { Muffled = 0.9 }
[[laws]]
if = ["Live(B)", "Live(bell)"]
cause = "Pressed(B, T)"
effect = "Rings(bell, T)"
probability = "wired"
[[laws]]
if = ["not Live(C)", "Pressable(C)", "B != C"]
cause = "Pressed(B, T)"
effect = "Rings(L, T)"
probability = 0.25
[[laws]]
cause = "Muffled(T)"
effect = "Rings(L, T)"
probability = 0.5
[[laws]]
if = "Live(L)"
cause = "Rings(L, T)"
effect = "Barks(T)"
""".replace("[structural]", '[structural]\n"Pressable(Button)" = 1')


@pytest.fixture
def alarms(tmp_path):
    (tmp_path / "alarms.toml").write_text(ALARMS)
    return irm.Theory.load(tmp_path / "alarms.toml")


@pytest.fixture
def edited_blicket(tmp_path):
    def edit(old, new):
        text = (bundled("schemas") / "blicket.toml").read_text()
        assert old in text
        (tmp_path / "mine.toml").write_text(text.replace(old, new), encoding="utf-8")
        return tmp_path / "mine.toml"

    return edit
