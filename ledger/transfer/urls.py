from django.urls import path

from ledger.transfer import views

urlpatterns = [path("export", views.Export.as_view())]
