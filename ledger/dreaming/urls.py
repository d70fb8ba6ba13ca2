from django.urls import path

from ledger.dreaming import api

urlpatterns = [
    path("sources", api.Sources.as_view()),
    path("seed", api.Seed.as_view()),
    path("runs/<uuid:id>", api.OneRun.as_view()),
]
