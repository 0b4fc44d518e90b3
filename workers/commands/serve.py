"""seqrec serve"""

from workers.settings import Settings


def serve(settings: Settings) -> None:
    """Serve the HTTP API and the dashboard."""
    from streams.monitoring import set_up_logs
    from workers.api.server import run_server

    set_up_logs(settings)
    run_server(settings)
