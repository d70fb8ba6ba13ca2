from ledger.models.accounts import DeviceLogin, Machine, Profile, Token, TokenWindow
from ledger.models.audit import ErasureRecord, Event, OffRecordSession, Receipt
from ledger.models.branches import BranchCopy, Withdrawal
from ledger.models.exceptions import RuleException
from ledger.models.facts import Batch, Dispute, Episode, Evidence, Fact, Tally, Tenure
from ledger.models.guards import GuardPause, ShellChange
from ledger.models.opinions import Opinion
from ledger.models.repository import GoneFiles, GuardTrial, SeededDocument
from ledger.models.scopes import Invitation, Membership, Organisation, Scope
from ledger.models.use import ActiveDay, Firing, Heartbeat, LensRecord, Miss, Usage
from ledger.models.webhooks import Webhook
from ledger.vocabulary import (
    HUMAN_LEVELS,
    LIVE_STATES,
    REQUESTS,
    Level,
    Origin,
    Outcome,
    Reason,
    Role,
    ScopeKind,
    State,
)

__all__ = [
    "HUMAN_LEVELS",
    "LIVE_STATES",
    "REQUESTS",
    "ActiveDay",
    "Batch",
    "BranchCopy",
    "DeviceLogin",
    "Dispute",
    "Episode",
    "ErasureRecord",
    "Event",
    "Evidence",
    "Fact",
    "Firing",
    "GoneFiles",
    "GuardPause",
    "GuardTrial",
    "Heartbeat",
    "Invitation",
    "LensRecord",
    "Level",
    "Machine",
    "Membership",
    "Miss",
    "OffRecordSession",
    "Opinion",
    "Organisation",
    "Origin",
    "Outcome",
    "Profile",
    "Reason",
    "Receipt",
    "Role",
    "RuleException",
    "Scope",
    "ScopeKind",
    "SeededDocument",
    "ShellChange",
    "State",
    "Tally",
    "Tenure",
    "Token",
    "TokenWindow",
    "Usage",
    "Webhook",
    "Withdrawal",
]
