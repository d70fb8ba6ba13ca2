from django.urls import include, path

from ledger.api import facts, public, reading

urlpatterns = [
    path("recall", reading.Recall.as_view()),
    path("lens", reading.Lens.as_view()),
    path("facts", facts.Facts.as_view()),
    path("facts/<str:id>", facts.OneFact.as_view()),
    path("checkpoints", facts.Checkpoints.as_view()),
    path("history", facts.History.as_view()),
    path("forget", facts.Forget.as_view()),
    path("snapshot", reading.Snapshot.as_view()),
    path("status", reading.Status.as_view()),
    path("evidence", facts.FileEvidence.as_view()),
    path("evidence/checks", facts.EvidenceChecks.as_view()),
    path("device", public.Device.as_view()),
    path("device/token", public.DeviceToken.as_view()),
    path("", include("ledger.dreaming.urls")),
    path("", include("ledger.transfer.urls")),
]
