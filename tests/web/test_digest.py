"""A team's digest, from the admin's form to its chat."""

from datetime import timedelta

import pytest
from django.utils import timezone

from benchmarks import visitor
from ledger.actions import projects, restoring
from ledger.models import Webhook
from ledger.tasks import send_digests
from tests.support.ledger import Account
from tests.support.stack import wait_for
from tests.web.chats import SECRET, SERVICES, Chats
from tests.web.support import Visitor, teammate

ADD = "/admin/ledger/webhook/add/"
HOSTILE = '<!channel> @all <at user_id="all"> [x](https://e.example) *b* `c`'


@pytest.fixture
def chats():
    with Chats() as running:
        yield running
        running.shutdown()


@pytest.fixture
def admin(db):
    return Account(is_staff=True, is_superuser=True)


def form(chats, scope, service="json", **more):
    address = f" {chats.url}/{service}?key=k "
    return {
        "scope": scope.pk,
        "service": service,
        "url": address,
        "secret": SECRET,
        "language": "en",
        "hours": 1,
    } | more


def later(**gap):
    """Send what would be due after that long."""
    hook = Webhook.objects.get()
    Webhook.objects.update(
        not_before=hook.not_before - timedelta(**gap), sent_at=hook.sent_at and hook.sent_at - timedelta(**gap)
    )
    send_digests()


def test_the_worker_sends_it_as_soon_as_an_admin_sets_the_address(live, chats):
    admin, browser = Account(is_staff=True, is_superuser=True), visitor.Visitor(live.url)
    admin.remembers("也许该用 tab 缩进", guess=True)
    browser.log_in(admin.username, admin.password)

    assert browser.submit(ADD, **form(chats, admin.scope(), "feishu", language="zh-hans")).status == 302

    link = f"{live.url}/review?project={admin.scope().pk}"
    assert wait_for(lambda: chats.messages) == [
        f"FlareMo: shop 有 1 条提案等待审核（新增 1 条）。\n• 也许该用 tab 缩进\n{link}"
    ]
    assert "key=k" not in live.log


@pytest.mark.parametrize("service", SERVICES)
def test_each_service_takes_it_and_stored_text_stays_text(admin, chats, service):
    for number in range(7):
        admin.remembers(f"{number} {'𠀀' * 300}", guess=True)
    admin.remembers(HOSTILE, guess=True)
    projects.rename(admin.person, admin.scope(), "<@U1> shop")
    Visitor(admin).post(ADD, form(chats, admin.scope(), service))

    send_digests()

    [said] = chats.messages
    *lines, _link = said.splitlines()
    assert "8 proposals await" in lines[0]
    assert "channel" in lines[1]
    assert len(lines) == 6
    assert set("".join(lines)).isdisjoint("<>@[]*`")
    assert "https://" not in "".join(lines)


def test_it_speaks_when_something_is_new_at_most_once_a_period_and_reminds_weekly(admin, chats):
    Visitor(admin).post(ADD, form(chats, admin.scope()))
    send_digests()
    assert chats.messages == []

    for text in ("Perhaps tabs", "Perhaps spaces"):
        admin.remembers(text, guess=True)
        send_digests()
    assert len(chats.messages) == 1
    later(hours=1)
    later(days=6)
    assert [text.partition("(")[2][:6] for text in chats.messages] == ["new: 1", "new: 1"]
    later(days=2)
    assert "2 proposals await review in shop (new: 0)" in chats.messages[2]


@pytest.mark.parametrize(
    ("service", "outage", "shown"),
    [
        ("slack", (404, "no_service"), "HTTP 404 no_service"),
        ("json", (307, "Go to /json?key=k"), "HTTP 307"),
        ("wecom", (200, {"errcode": 93000, "errmsg": "<b>invalid</b>"}), "93000 <b>invalid</b>"),
        ("dingtalk", (200, "<html>A proxy's page</html>"), "HTTP 200, not from"),
    ],
)
def test_a_failure_is_shown_and_tried_again(admin, chats, service, outage, shown):
    web, page, chats.outage = Visitor(admin), f"/projects/{admin.scope().pk}", outage
    admin.remembers("Perhaps tabs", guess=True)
    web.post(ADD, form(chats, admin.scope(), service))
    for minutes in (0, 1, 1):
        later(minutes=minutes)

    for path in (page, f"{page}/team"):
        assert f"in 2 tries: {shown}" in web.read(path)
        assert "key=k" not in web.get(path).text
    chats.outage = None
    later(minutes=1)
    assert len(chats.messages) == 1
    assert "did not reach" not in web.read(page)


def test_only_an_admin_sets_the_address_and_only_the_project_lets_its_text_out(account, admin, chats):
    account.remembers("Perhaps tabs", guess=True)
    fields, switch = form(chats, account.scope()), f"/projects/{account.scope().pk}/digest"
    Visitor(account).post(ADD, fields)
    assert "Paste the whole address" in Visitor(admin).post(ADD, fields | {"url": "file:///etc/hosts"}).text
    assert not Webhook.objects.exists()

    Visitor(admin).post(ADD, fields)
    assert [Visitor(other).send(switch).status_code for other in (admin, teammate(account, "member"))] == [404, 403]
    send_digests()
    assert chats.messages == []

    Visitor(account).send(switch)
    send_digests()
    assert len(chats.messages) == 1

    change = f"/admin/ledger/webhook/{Webhook.objects.get().pk}/change/"
    Visitor(admin).post(change, form(chats, account.scope(), "slack"))
    account.remembers("Perhaps spaces", guess=True)
    later(days=1)
    assert len(chats.messages) == 1


def test_a_restore_does_not_reopen_an_address_that_was_removed_or_paused(account):
    def hook(name):
        scope, never = account.scope(f"example.com/acme/{name}"), timezone.now() + timedelta(days=1)
        return Webhook.objects.create(scope=scope, url=f"https://chat.example/{name}", is_on=True, not_before=never)

    _kept, paused = hook("kept"), hook("paused")
    Visitor(account).send(f"/projects/{paused.scope_id}/digest", pause="1")
    now = restoring.open_access()
    hook("removed")
    Webhook.objects.update(is_on=True)

    restoring.close_again(now)

    assert dict(Webhook.objects.values_list("scope__name", "is_on")) == {"kept": True, "paused": False}


def test_what_a_merge_sends_to_the_inbox_is_announced(admin, chats):
    old = admin.confirms("The port is 81", "port", project="example.com/old").scope
    admin.remembers("Perhaps tabs", project=old.key, guess=True)
    admin.locks("The port is 80", "port")
    admin.remembers("Perhaps spaces", guess=True)
    Visitor(admin).post(ADD, form(chats, admin.scope()))
    send_digests()

    projects.merge(admin.person, old, admin.scope())
    later(hours=2)

    assert "3 proposals await review in shop (new: 2)" in chats.messages[-1]
