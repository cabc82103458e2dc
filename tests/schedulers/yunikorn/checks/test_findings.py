import pytest

from scheduler_ui.schedulers.model import MAX_DEPTH, MAX_QUEUES
from scheduler_ui.schedulers.yunikorn import scheduler
from tests.support.yunikorn_configs import CONFIG, GI, SIZE, evaluate, under_root


def rules(text):
    return under_root("{name: a}", f"placementrules: [{text}]")


def test_a_sound_config_has_no_finding():
    assert evaluate(resources=SIZE).findings == []


def test_a_sum_that_is_too_large_names_its_parts_as_typed():
    [finding] = evaluate(CONFIG.replace("30Gi", "51200Mi")).findings
    assert (finding.level, finding.queue, finding.setting, finding.line) == (
        "error",
        "root.data",
        "resources.guaranteed",
        14,
    )
    assert "memory 110Gi (etl 60Gi, ml 51200Mi), above its own guarantee of 100Gi. Take 10Gi" in finding.message


def test_separate_mistakes_are_all_reported():
    config = CONFIG.replace("adminacl", "adminACL").replace("30Gi", "30GB").replace("name: web", "name: w.b")
    assert [(finding.line, finding.key) for finding in evaluate(config).findings] == [
        (9, "adminACL"),
        (30, "resources.guaranteed"),
        (32, "name"),
    ]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (CONFIG.replace("150Gi", "1Gi"), "The maximum of root.data (memory 1Gi) is below"),
        (CONFIG.replace("60Gi", "6000Gi"), "Children of root.data"),
        (CONFIG.replace("60Gi", "1.5Gi"), "Write 1536Mi."),
        (CONFIG.replace("vcore: 30", "vcore: 0.5"), "Write 500m."),
        (CONFIG.replace("ana etl", "ana, bo etl"), "more than one space"),
        (
            CONFIG.replace('adminacl: " ops"', 'adminacl: " ops"\n        maxapplications: 5'),
            "data has none, web has none",
        ),
        (
            under_root("{name: a, resources: {max: {vcore: 1}}, queues: [{name: b, resources: {max: {vcore: 2}}}]}"),
            "root.a.b",
        ),
        (under_root("{name: a}", root='submitacl: "*", resources: {max: {}}'), "root may not have resources"),
    ],
)
def test_one_mistake_gives_one_finding_whose_fix_mends_it(config, words):
    [finding] = evaluate(config).findings
    assert words in finding.message
    mended = scheduler.edit(config, finding.fix)
    for _ in range(3):  # A raised guarantee or a new limit may in turn need room above or below it.
        mended = scheduler.edit(mended, [edit for each in evaluate(mended).findings for edit in each.fix])
    assert evaluate(mended).valid


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (
            under_root("{name: a, maxapplications: 2, queues: [{name: b, maxApplications: 1}]}"),
            "Did you mean maxapplications?",
        ),
        (
            under_root("{name: a, maxapplications: 2, queues: [{name: b, maxapplications: '1'}]}"),
            "without quotes, not '1'",
        ),
        (under_root("{name: a, resources: &r {maxx: {}}}, {name: b, resources: *r}"), "resources.maxx of root.a"),
        (under_root("{name: a, parent: true, parent: true}"), "set twice"),
        (under_root("{name: a, limits: [{groups: ['*', dev], maxapplications: 1}]}"), "Put * last"),
        (under_root("{name: a}", "limits: [{users: [ana], maxapplications: '1'}]"), "of partition default"),
        (rules("{name: fixed, value: b}"), "leads to root.b, which it cannot find"),
        (CONFIG.replace("name: root", "name: Root"), "Write root."),
        ("partitions:\n  - name: [\n", "line 3"),
    ],
)
def test_a_refusal_names_its_one_cause(config, words):
    [finding] = evaluate(config).findings
    assert finding.level == "error"
    assert words in finding.message


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (under_root("{name: a, resources: {max: {memory: 0}}}"), "no maximum at all"),
        (under_root("{name: a, resources: {max: {memory: 1Gi, vcore: 0}}}"), "can run no pod"),
        (under_root("{name: a, resources: {max: {cpu: 2}}}"), "calls it vcore"),
        (under_root("{name: a, resources: {max: {memory: 512}}}"), "512 bytes"),
        (under_root("{name: a, resources: {guaranteed: {memory: 1Ti}}}"), "1 TiB of 200 GiB"),
        (under_root("{name: a, maxapplications: 010}"), "reads as 8"),
        (under_root("{name: a, properties: {preemption.dealy: 5s}}"), "Did you mean preemption.delay?"),
        (under_root("{name: a, properties: {preemption.delay: 5}}"), "uses 30s"),
        (under_root("{name: a, childtemplate: {maxapplications: 1}}"), "because it is a leaf"),
        (under_root("{name: a, submitacl: ana}, {name: b, submitacl: bo}"), "root admits everyone"),
        (under_root("{name: a}", root="submitacl: 'system:ci'"), "ignores system:ci"),
        (under_root("{name: a}, {name: b}", root="parent: true"), "Nobody may submit to root.a"),
        (under_root("{name: Lab, limits: [{users: [ana], maxapplications: 1}]}"), "not enforced"),
        (under_root("{name: a}", "usergroupresolver: {type: ldap}"), "exits"),
        (rules("{name: usr}"), "no rules at all"),
        (rules("{name: fixed, value: rootless, create: true}"), "crashes"),
        (rules("{name: user, filter: {type: Deny, users: [ana]}}"), "acts as allow"),
        (rules("{name: user, filter: {users: [ana, 'b.*']}}"), "Only a list of one entry"),
        (f"{CONFIG}---\n{CONFIG}", "only the first YAML document"),
        ("partitions: []", "No partition is named default"),
    ],
)
def test_a_config_that_loads_and_misleads_gets_one_warning(config, words):
    evaluation = evaluate(config, resources=SIZE)
    [finding] = evaluation.findings
    assert evaluation.valid
    assert words in finding.message


@pytest.mark.parametrize(
    ("first", "last", "words"),
    [(1, 0, "are not enforced"), (1, 2, "are not enforced"), (0, 2, "has limits here too"), (1, 1, ""), (0, 0, "")],
)
def test_limits_that_differ_from_the_last_partitions_get_a_warning(first, last, words):
    def partition(name, applications):
        limits = f"[{{users: [ana], maxapplications: {applications}}}]" if applications else "[]"
        return f"{{name: {name}, queues: [{{name: root, submitacl: '*', queues: [{{name: a, limits: {limits}}}]}}]}}"

    findings = evaluate(f"partitions: [{partition('default', first)}, {partition('gpu', last)}]").findings
    assert [finding.code for finding in findings] == (["ineffective-setting"] if words else [])
    assert all(words in finding.message for finding in findings)


@pytest.mark.parametrize(
    ("config", "level", "words"),
    [
        (CONFIG.replace("name: default", "name: main"), "error", "hangs the scheduler"),
        (CONFIG.replace("name: provided", "name: given"), "error", "unknown name"),
        (CONFIG.replace("          - name: web\n", ""), "warning", "root.web is removed"),
        (CONFIG.replace("preemption.delay: 90s", ""), "warning", "keeps preemption.delay: 90s until a restart"),
    ],
)
def test_a_reload_has_findings_that_a_start_has_not(config, level, words):
    assert evaluate(config).valid
    [finding] = evaluate(config, current=CONFIG).findings
    assert finding.level == level
    assert words in finding.message


def test_an_older_release_refuses_a_newer_key():
    config = under_root("{name: a}", "preemption: {quotapreemptionenabled: false}")
    assert [evaluate(config, release=release).valid for release in ("1.7.0", "1.8.0", "")] == [False, True, True]


def test_a_fix_names_its_partition():
    config = CONFIG + "  - {name: gpu, queues: [{name: a, submitacl: '*', resources: {max: {memory: 1GB}}}]}\n"
    [finding] = evaluate(config).findings
    mended = evaluate(scheduler.edit(config, finding.fix))
    assert mended.queues[-1].partitions["gpu"].maximum == {"memory": 10**9} != {"memory": GI}


def laughs():
    levels = [f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 10)}]" for level in range(1, 30)]
    return "\n".join(["a0: &a0 x", *levels, "partitions: *a29"])


PATTERNS = "".join(f"{{name: user, filter: {{users: ['\\pL{{100}}{number}']}}}}, " for number in range(100))


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (laughs, "aliases repeat"),
        (lambda: "partitions: " + "[" * 1_000_000, "nest"),
        (lambda: under_root("{name: a, queues: [" * (MAX_DEPTH + 1) + "]}" * (MAX_DEPTH + 1)), "levels deep"),
        (lambda: under_root("{}, " * MAX_QUEUES), "more than 50,000 queues"),
        (lambda: rules(PATTERNS), "filter patterns compile"),
        (lambda: under_root("{name: a}, " * 2000, root=f"properties: {{x: {'y' * 100_000}}}"), "characters in a value"),
        (lambda: {"a": "b"}, "not a map of properties"),
    ],
)
def test_input_past_a_limit_is_refused(config, words):
    [finding] = evaluate(config()).findings
    assert words in finding.message


def test_the_deepest_allowed_tree_works():
    config = under_root("{name: a, queues: [" * MAX_DEPTH + "]}" * MAX_DEPTH)
    assert len(evaluate(config, explain=True).queues) == MAX_DEPTH + 1
    assert scheduler.same_config(config, config + "\n")


def test_a_space_after_a_comma_in_an_acl_is_pointed_out():
    [finding] = evaluate(CONFIG.replace("ana etl", "ana, bo")).findings
    assert "bo counts as a group" in finding.message
