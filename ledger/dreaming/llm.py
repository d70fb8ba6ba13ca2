"""Which language model Dreaming asks, if any: the variables decide, and else an admin's switch on the page."""

from flaremo_common import headless
from ledger.dreaming import conf
from ledger.dreaming.extract.base import Asker, Extractor, Meter
from ledger.dreaming.extract.model import ModelExtractor
from ledger.dreaming.extract.programs import InstalledAgent
from ledger.dreaming.models import ProgramSwitch


def in_use() -> conf.Model | None:
    if conf.is_model_set():
        return conf.model()
    switch = ProgramSwitch.objects.first()
    return conf.program(switch.program) if switch else None


def on_offer() -> list[str]:
    """The installed agents that an admin could turn on."""
    return [] if conf.is_model_set() else headless.installed()


def extractor(model: conf.Model, meter: Meter) -> Extractor:
    return ModelExtractor(asker(model, meter))


def asker(model: conf.Model, meter: Meter) -> Asker:
    if isinstance(model, conf.Program):
        return InstalledAgent(model, meter)
    from ledger.dreaming.extract.chat import Chat  # The openai library is slow to import, and often not needed.

    assert isinstance(model, conf.Endpoint)
    return Chat(model, meter)
