from ledger.api.base import AgentView


class Endpoint(AgentView):
    schema = None
