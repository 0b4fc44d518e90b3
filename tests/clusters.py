"""Several Kafka nodes at once."""

from contextlib import ExitStack, contextmanager


@contextmanager
def running_cluster(nodes):
    """No node is ready before most have started."""
    with ExitStack() as running:
        for node in nodes:
            running.callback(node.kill)
            node.launch()
        for node in nodes:
            node.wait_ready()
        yield running
