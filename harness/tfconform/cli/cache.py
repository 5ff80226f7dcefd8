"""`tfconform cache`."""

import click

from tfconform.console import megabytes


@click.command("cache")
@click.option("--clear", is_flag=True, help="Remove the downloads and unpacked targets that no run is using.")
def command(clear: bool) -> None:
    """Show where the cache is and what it holds."""
    from tfconform import cache, cache_entries

    if clear:
        cache_entries.evict(limit=-1)
    click.echo(f"{cache.root()} (TFCONFORM_CACHE moves it)")
    for folder in sorted(filter(lambda path: path.is_dir(), cache.root().glob("*"))):
        click.echo(f"  {megabytes(cache_entries.size_on_disk(folder)):>12}  {folder.name}")
    limit = cache_entries.limit_bytes() / (1 << 30)
    click.echo(f"Downloads and unpacked targets are kept under {limit:g} GB (TFCONFORM_CACHE_LIMIT_GB).")
