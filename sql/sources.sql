-- The files behind each kind of data.
select
    cohort,
    kind,
    file,
    sha256,
    status
from stored.sources
