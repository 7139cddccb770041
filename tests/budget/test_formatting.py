import pytest

from sixnd.budget.text import formatting as f


@pytest.mark.parametrize(
    ("formatter", "value", "text"),
    [
        (f.format_count, 0, "0"),
        (f.format_count, 2.5, "2.5"),
        (f.format_count, 38_135, "38,135"),
        (f.format_count, 124_439_808, "124.4M"),
        (f.format_count, 70e9, "70B"),
        (f.format_count, 999.99e9, "1T"),
        (f.format_count, 1.3856e12, "1.386T"),
        (f.format_count, 2e15, "2e15"),
        (f.format_price, 2.5, "$2.50"),
        (f.format_price, 0.125, "$0.125"),
        (f.format_price, 0.004, "$0.004"),
        (f.format_flops, 300_000, "300,000 FLOPs"),
        (f.format_flops, 6.3e24, "6.3e24 FLOPs"),
        (f.format_flops, 9.999e21, "1e22 FLOPs"),
        (f.format_number, 3_858_041.9, "3,858,042"),
        (f.format_number, 999.99, "1,000"),
        (f.format_number, 0.00002, "2e-5"),
        (f.format_duration, 0.99, "under a second"),
        (f.format_duration, 59.97, "1.0 minutes"),
        (f.format_duration, 5400, "1.5 hours"),
        (f.format_days, 44.9998, "45.0 days"),
        (f.format_days, 730, "2.0 years"),
        (f.format_days, 365e9, "1e9 years"),
        (f.format_money, 0, "$0.00"),
        (f.format_money, 0.004, "under a cent"),
        (f.format_money, 2.5, "$2.50"),
        (f.format_money, 999.999, "$1,000"),
        (f.format_money, 999_999.7, "$1.00M"),
        (f.format_money, 11_059_151, "$11.06M"),
        (f.format_money, 3e18, "$3e18"),
        (f.format_bytes, 0, "0 B"),
        (f.format_bytes, 999_900, "1 MB"),
        (f.format_bytes, 31.40625e9, "31.4 GB"),
        (f.format_bytes, 1.12e12, "1.12 TB"),
        (f.format_percent, 0.85255, "85.3%"),
        (f.format_percent, 0.0002, "0.02%"),
        (f.format_percent, 0.99999, "over 99.9%"),
        (f.format_percent, 1, "100%"),
        (f.format_gpus, 1, "1 GPU"),
        (f.format_gpus, 4096, "4,096 GPUs"),
    ],
)
def test_reads_as_people_write(formatter, value, text):
    assert formatter(value) == text
