"""The remedies that theories, the follower and causal support advise, each followed."""

import json

import pytest

import irm
from irm.bundled import bundled
from irm.integer_program import Undecided

QUICK = {"effort": 0.01, "seed": 0, "jobs": 1}
BLICKET = (bundled("schemas") / "blicket.toml").read_text()
#: Blocks a and b after ab+ a+, which is backward blocking.
BLOCKED = pytest.approx([0.9201, 0.3899], abs=1e-4)
TRIALS = "blocks,active\na+b,yes\na,yes\n"


def refused(advice):
    return pytest.raises(irm.InputError, match=advice)


def blickets(found):
    return [found[f"Has(blicket, {block})"] for block in "ab"]


@pytest.fixture
def write(tmp_path):
    def save(text, name="trials.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("faulty", "advice", "mended"),
    [
        ("trial,blocks,active\n1,a,yes\n1,b,yes\n2,a,yes\n", "on one row", TRIALS),
        (
            "a,b,active\nx,x,x\nx,,x\n,,\nx,x,\n",
            "Write no or ?",
            "a,b,active\nx,x,x\nx,,x\nx,x,?\n",
        ),
        (
            '"Contact(a, b, c, d)",active\na+b,yes\n',
            "Write _",
            '"Contact(_, detector)",active\na+b,yes\na,yes\n',
        ),
    ],
)
def test_a_table_of_trials(write, faulty, advice, mended):
    with refused(advice):
        irm.infer("blicket", write(faulty))
    assert blickets(irm.infer("blicket", write(mended))) == BLOCKED


def test_runs_are_told_apart_by_a_condition(write, run_irm):
    rows = "one,1,a+b,yes\none,2,a,yes\ntwo,1,a+b,yes\ntwo,2,a,no\n"
    with refused("Call it participant or condition"):
        irm.infer("blicket", write("batch,trial,blocks,active\n" + rows))
    assert "a condition column" in run_irm("infer", "blicket", write(TRIALS), write(TRIALS)).stderr
    found = irm.infer("blicket", write("condition,trial,blocks,active\n" + rows))
    with refused("name one"):
        found["Has(blicket, a)"]
    assert [found.probability(f"Has(blicket, {b})", condition="one") for b in "ab"] == BLOCKED


def test_entities_are_declared(write):
    path = write("machine,blocks,active\nbox,a+b,yes\nbox,a,yes\n")
    with refused("Name yours with --entities Machine="):
        irm.infer("blicket", path)
    assert blickets(irm.infer("blicket", path, entities={"Machine": ["box"]})) == BLOCKED


@pytest.mark.parametrize(
    ("right", "wrong", "advice"),
    [
        ("background =", "leak =", "Use .*background"),
        ('entities = ["blicket"]', 'entities = ["blicket"], count = 1', "not both"),
        ("Object = {}", 'Object = { entities = ["a"] }', "give them the entities"),
        (
            'form = "noisy-or"\nbackground = "epsilon"\nstrengths = { Contact = "1 - epsilon" }',
            'form = "bernoulli"\nprobability = "epsilon"',
            "the form noisy-or",
        ),
    ],
)
def test_a_theory_is_mended(write, right, wrong, advice):
    with refused(advice):
        irm.infer(write(BLICKET.replace(right, wrong), "theory.toml"), write(TRIALS))
    assert blickets(irm.infer(write(BLICKET, "theory.toml"), write(TRIALS))) == BLOCKED


def test_too_many_hypotheses_are_sampled(write, monkeypatch):
    monkeypatch.setattr("irm.theories.exact.MAX_WORK", 1)
    with refused("auto or sampled"):
        irm.infer("blicket", write(TRIALS), method="exact")
    found = irm.infer("blicket", write(TRIALS), method="auto", seed=0, jobs=1)
    assert blickets(found) == pytest.approx([0.92, 0.39], abs=0.05)


def test_ticks_and_blanks_in_touches(write):
    with refused("Write no or ?"):
        irm.follow(write("source,target,lit\na,b,x\nb,a,\n"), **QUICK)
    found = irm.follow(write("source,target,lit\na,b,x\nb,a,no\n"), **QUICK)
    assert found.history["value"].tolist() == [1, 0]


def test_a_conflict_takes_the_plain_learner():
    touches = [("a", "b", 1), ("a", "b", 0)]
    with refused("Leave out --degree-corrected"):
        irm.follow(touches, degree_corrected=True, **QUICK)
    assert irm.follow(touches, **QUICK).history["value"].tolist() == [1, 0]


def test_too_many_objects_are_fitted(write, monkeypatch):
    monkeypatch.setattr("irm.following.trials.MAX_OBJECTS", 2)
    path = write("source,target,lit\na,b,1\nb,c,0\nc,d,1\nd,a,1\ne,f,0\nf,g,1\n")
    with refused("irm fit --unlisted missing"):
        irm.follow(path, **QUICK)
    with refused("--value-column lit"):
        irm.read(path, unlisted="missing")
    (network,) = irm.read(path, unlisted="missing", value_column="lit").relations[0].networks
    assert (network.unlisted, network.values.tolist()) == ("missing", [1, 0, 1, 1, 0, 1])


def test_each_session_starts_afresh(write, caplog):
    path = write("session,source,target,lit\n1,a,b,1\n2,c,d,0\n")
    irm.follow(path, **QUICK)
    assert "starts each afresh" in caplog.text
    assert len(irm.follow(path, by="session", **QUICK).runs) == 2


COUNTS = "name,e_with_c,n_with_c,e_without_c,n_without_c\n"


@pytest.mark.parametrize(
    ("faulty", "advice"),
    [
        ("a,400,1.000,0,100\nb,2,8,0,8\n", "plain digits"),
        ("a,400,1000,0,100\nb,2,8,0,8\ntotal,402,1008,0,108\n", "Remove it"),
    ],
)
def test_a_table_of_contingencies(write, faulty, advice):
    with refused(advice):
        irm.causal_support(write(COUNTS + faulty))
    found = irm.causal_support(write(COUNTS + "a,400,1000,0,100\nb,2,8,0,8\n"))
    assert found["power"].tolist() == pytest.approx([0.4, 0.25])


def test_a_cause_that_prevents(run_irm):
    assert "ask with --preventive" in run_irm("support", "20/100", "80/100").stderr
    words = ["support", "20/100", "80/100", "--preventive", "--json"]
    assert "Use noisy-and-not or linear" in run_irm(*words, "--form", "noisy-or").stderr
    for form in ("noisy-and-not", "linear"):
        found = json.loads(run_irm(*words, "--form", form).stdout)
        assert found["power"] == pytest.approx(0.75) and found["support"] > 10


def test_parameters_that_cannot_all_be_learned(write, monkeypatch):
    shared = write(BLICKET.replace('Block)" = "beta"', 'Block)" = "epsilon"'), "theory.toml")
    with refused("Use two parameters"):
        irm.infer(irm.Theory.load(shared, epsilon="uniform"), write(TRIALS))
    apart = BLICKET.replace('"1 - epsilon"', '"power"').replace("[types]", "power = 0.9\n[types]")
    path, narrow = write(apart, "theory.toml"), "Beta(450, 50)"
    monkeypatch.setattr("irm.theories.parameters.MAX_GRID", 200)
    with refused("Fix one, or give it a few values"):
        irm.infer(irm.Theory.load(path, power=narrow, epsilon="uniform"), write(TRIALS))
    for epsilon in 0.1, [0.09, 0.11]:
        found = irm.infer(irm.Theory.load(path, power=narrow, epsilon=epsilon), write(TRIALS))
        assert blickets(found) == pytest.approx([0.92, 0.39], abs=0.005)


def test_a_name_of_several_types_is_declared(write):
    theory = BLICKET.replace('"Contact(Block,', '"Contact(Object,')
    theory = write(
        theory.replace("[structural]", 'Toy = { parent = "Object" }\n[structural]'), "t.toml"
    )
    with refused("may be a Block or.*Use --entities"):
        irm.infer(theory, write(TRIALS))
    assert blickets(irm.infer(theory, write(TRIALS), entities={"Block": ["a", "b"]})) == BLOCKED


def test_a_theory_that_is_too_hard_gets_noise(write, monkeypatch):
    def undecided(*_, **__):
        raise Undecided

    path = write(
        "blocks,active\n" + "".join(f"b{n},{'yes' if n % 2 else 'no'}\n" for n in range(40))
    )
    sampled = {"method": "sampled", "seed": 0, "jobs": 1, "draws": 100}
    with monkeypatch.context() as hurried, refused("Give the theory some noise"):
        hurried.setattr("irm.integer_program.IntegerProgram.solve", undecided)
        irm.infer(irm.Theory.load("blicket", epsilon=0), path, **sampled)
    found = irm.infer(irm.Theory.load("blicket", epsilon=0.01), path, **sampled)
    assert [round(found[f"Has(blicket, b{n})"]) for n in range(4)] == [0, 1, 0, 1]
