"""Every stored table, by name."""

from lymphlake.lake.schema import Table
from lymphlake.lake.tables import arrays, clinical, images, molecular, results, sources

TABLES: dict[str, Table] = {
    table.name: table for module in (sources, clinical, molecular, images, arrays, results) for table in module.TABLES
}
