"""What a cluster's queues and applications use and wait for, now and over time.

Who used what and who waited comes from applications' records:

- `counting` copies each record into `hours`, which say what each application did in each quarter of an hour.
- `coverage` notes when we saw the cluster, and how large it was.
- `sums` adds finished hours up into days and weeks. Each sum is a table of `totals`.
- `reading` finds the sums and hours of a period, and `report` turns them into `figures`, with `prices`.

Whose guarantee is wrong comes from queues' loads:

- `samples` keeps each queue's peaks and means, and `demand` packs those into hourly means.
- `guarantees` compares those with the guarantees. `status` judges a queue as it is now.
"""
