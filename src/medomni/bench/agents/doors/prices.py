"""What a model call costs: by the config's price, else by the table that ships in genai-prices."""

from collections.abc import Callable

from medomni.bench.agents.doors.wire import Usage
from medomni.core.contracts.agent import Price

Pricing = Callable[[Usage], float]
# These request fields change the price, and the table holds only the standard one.
TIER_FIELDS = ("service_tier", "speed")


def given_pricing(price: Price) -> Pricing:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    hour = write if price.cache_write_1h is None else price.cache_write_1h

    def cost(usage: Usage) -> float:
        fresh = usage.input - usage.cache_read - usage.cache_write
        brief = usage.cache_write - usage.cache_write_1h
        cached = usage.cache_read * read + brief * write + usage.cache_write_1h * hour
        return (fresh * price.input + cached + usage.output * price.output) / 1e6

    return cost


def listed_pricing(model: str, url: str) -> Pricing | None:
    """None unless the table knows both the server and the model. It is read from disk, never updated."""
    import genai_prices

    def cost(usage: Usage) -> float:
        counts = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            cache_write_1h_tokens=usage.cache_write_1h,
        )
        return float(genai_prices.calc_price(counts, model, provider_api_url=url).total_price)

    try:
        return cost if cost(Usage(1000, 1000)) > 0 else None  # The table also lists models with no price.
    except LookupError:
        return None
