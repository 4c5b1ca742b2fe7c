"""Every fix lints clean. The editor here knows no rule: it does what each sentence says, or fails."""

import re
from xml.dom import minidom

import pytest

from support.lint_cases import BY_HOST, ERRORS, JOBS, LEASE_LOCKER, POSTGRESQL, SLAVE, WARNINGS, B, cases

CLASSES = {
    "jdbcPersistenceAdapter": "JDBCPersistenceAdapter",
    "kahaDB": ".KahaDBPersistenceAdapter",
    "mKahaDB": "MultiKahaDBPersistenceAdapter",
}
NO_EDIT = re.compile(r"For /mnt/shared, |For this-node, |Keep the clocks|If these are not|Share one store")

SEVERAL = {
    "a row lock on PostgreSQL": lambda x: [x.jdbc(url=POSTGRESQL)],
    "a row-locked pair with one name": lambda x: [x.jdbc(), x.jdbc()],
    "three row-locked nodes with no name": lambda x: [x.jdbc(broker="")] * 3,
    "a lease and a row lock": lambda x: [x.lease(), x.jdbc(broker=B)],
    "a lease with every default": lambda x: [x.lease("", "", inside="", broker="")],
    "a short lease with every default": lambda x: [x.lease("", 'lockAcquireSleepInterval="1000"', inside="")],
    "KahaDB with a lease": lambda x: [x.kahadb("", LEASE_LOCKER)],
    "KahaDB with a row lock": lambda x: [x.kahadb("", "<locker><database-locker/></locker>")],
    "a bare broker": lambda x: [x.broker("", broker=JOBS)],
    "two bare brokers": lambda x: [
        x.broker("", broker=f'brokerName="{each}" dataDirectory="/mnt"') for each in "ab"
    ],
    "a bare broker named after its host": lambda x: [x.broker("", broker=f'{BY_HOST} dataDirectory="/mnt"')],
    "an unlocked pure slave in memory": lambda x: [
        x.jdbc('useLock="false"', broker=f'{SLAVE} persistent="false"')
    ],
    "a bare pure slave": lambda x: [x.broker("", broker=SLAVE)],
    "a folder with quotes": lambda x: [x.broker("", broker='dataDirectory="/mnt/R&amp;D &quot;x&quot;"')],
}


class Editor:
    def __init__(self, texts):
        self.nodes = [minidom.parseString(text) for text in texts]

    @property
    def texts(self):
        return [node.toxml() for node in self.nodes]

    def follow(self, finding):
        number = int(finding["file"].removesuffix(".xml"))
        nodes = [self.nodes[number - 1]]
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", finding["fix"]):
            scope, words = re.fullmatch(r"(?:(On every node|In \d\.xml): )?(.*)\.", sentence).groups()
            if scope:
                nodes = self.nodes if scope == "On every node" else [self.nodes[int(scope[3]) - 1]]
            if not NO_EDIT.match(words):
                for node in self.nodes if "every <" in words else nodes:
                    self.do(node, words.replace("this-node", f"node-{self.nodes.index(node)}"))

    def do(self, node, words):
        if found := re.fullmatch(r'Set (\w+)="(.*)" on (?:every )?(?:<([\w-]+)>|this store)', words):
            owner = one(node, found[3]) if found[3] else one(node, "kahaDB")
            owner.setAttribute(("p:" if owner.tagName == "bean" else "") + found[1], found[2])
        elif found := re.fullmatch(r"Put (<.*>) in <(\w+)>(?:, in place of this one)?", words):
            put(one(node, found[2]), minidom.parseString(found[1]).documentElement)
        elif found := re.fullmatch(
            r"Remove (\w+)(?: and (\w+), wherever.*| from (?:every )?<(\w+)>)?", words
        ):
            for owner in [one(node, found[3])] if found[3] else node.getElementsByTagName("*"):
                for name in filter(None, found.group(1, 2)):
                    remove(owner, name)
        elif found := re.fullmatch(r"Move (\w+) after (\w+)", words):
            early, late = (one(node, name) for name in found.groups())
            late.parentNode.insertBefore(early, late.nextSibling)
        elif words == "Point dataSource at a database server":
            one(node, "url").setAttribute("value", POSTGRESQL)
        elif found := re.fullmatch(r"Give both nodes the same (.*)", words):
            for name in re.split(", | and ", found[1]):
                copy(self.nodes[0], node, name)
        else:
            pytest.fail(f"no way to follow: {words}")


def is_named(element, name):
    if element.tagName == "bean":
        return element.getAttribute("class").endswith(CLASSES.get(name, name))
    return name == (element.getAttribute("name") if element.tagName == "property" else element.tagName)


def every(node, name):
    return [each for each in node.getElementsByTagName("*") if is_named(each, name)]


def one(node, name):
    return every(node, name)[0]


def remove(owner, name):
    if owner.hasAttribute(name):
        owner.removeAttribute(name)
    for child in [each for each in every(owner, name) if each.parentNode is owner]:
        owner.removeChild(child)


def put(owner, element):
    remove(owner, element.tagName)
    owner.appendChild(element)


def copy(source, target, name):
    if name == "lockKeepAlivePeriod":
        period = one(source, "jdbcPersistenceAdapter").getAttribute(name)
        one(target, "jdbcPersistenceAdapter").setAttribute(name, period)
    elif name == "data source":
        old = one(target, "example.Pool")
        old.parentNode.replaceChild(one(source, "example.Pool").cloneNode(True), old)
    else:
        tag = "persistenceAdapter" if name == "store" else name
        owner = one(target, "jdbcPersistenceAdapter" if tag in ("locker", "statements") else "broker")
        remove(owner, tag)
        for element in every(source, tag)[:1]:
            owner.appendChild(element.cloneNode(True))


def after_the_fixes(lint, texts, findings):
    editor = Editor(texts)
    for finding in findings:
        editor.follow(finding)
    return lint(*editor.texts, options=["--define=d=/mnt"])


@pytest.mark.parametrize(("rule", "build"), cases(ERRORS) + cases(WARNINGS))
def test_a_fix_leaves_no_finding(lint, xml, rule, build):
    texts = build(xml)
    [finding] = lint(*texts).findings
    assert after_the_fixes(lint, texts, [finding]).fired == [], finding["fix"]


@pytest.mark.parametrize("build", SEVERAL.values(), ids=SEVERAL)
def test_the_fixes_of_a_group_leave_no_finding(lint, xml, build):
    texts = build(xml)
    findings = lint(*texts).findings
    assert findings
    assert after_the_fixes(lint, texts, findings).fired == [], findings


@pytest.mark.parametrize("build", SEVERAL.values(), ids=SEVERAL)
def test_the_fixes_of_one_rule_draw_no_other(lint, xml, build):
    texts = build(xml)
    findings = lint(*texts).findings
    rules = {each["rule"] for each in findings}
    for rule in rules:
        after = after_the_fixes(lint, texts, [each for each in findings if each["rule"] == rule])
        assert {each["rule"] for each in after.findings} <= rules - {rule}, rule


@pytest.mark.parametrize("lease", [1, 99, 100, 3999, 10_000])
@pytest.mark.parametrize("allowed", [0, 1, 1000, 60_000])
@pytest.mark.parametrize("period", [0, 98, 9000])
def test_the_numbers_in_the_fixes_agree(lint, xml, period, lease, allowed):
    locker = f'lockAcquireSleepInterval="{lease}" maxAllowableDiffFromDBTime="{allowed}"'
    texts = [xml.lease(f'lockKeepAlivePeriod="{period}"', locker)]
    assert after_the_fixes(lint, texts, lint(*texts).findings).fired == []
