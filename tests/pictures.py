"""What a reader would see in a figure."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg


def overprinted(figure):
    """The pairs of texts, titles and legends that overlap once the figure is drawn."""
    FigureCanvasAgg(figure).draw()
    texts = [text for ax in figure.axes for text in (*ax.texts, ax.title)] + figure.texts
    legends = [ax.get_legend() for ax in figure.axes if ax.get_legend()] + figure.legends
    shown = [text for text in texts if text.get_visible() and text.get_text()] + legends
    return [(a, b) for a, b in combinations(shown, 2) if a.get_window_extent().overlaps(b.get_window_extent())]
