# The 23 queries of the Nexmark benchmark, on the events that generate.mjs makes.
project: nexmark
instances:
  - { system: postgresql, name: dw, url: "${env:WAREHOUSE_URL:-embedded}" }
sources:
  - namespace: kafka.local.nexmark.person
    topic: nexmark
    format: maxwell
    columns: { id: long, name: string, city: string, state: string, date_time: datetime, extra: string }
  - namespace: kafka.local.nexmark.auction
    topic: nexmark
    format: maxwell
    columns:
      {
        id: long,
        item_name: string,
        initial_bid: long,
        reserve: long,
        seller: long,
        category: long,
        expires: datetime,
        date_time: datetime,
        extra: string,
      }
  - namespace: kafka.local.nexmark.bid
    topic: nexmark
    format: maxwell
    columns:
      {
        id: long,
        auction: long,
        bidder: long,
        price: long,
        channel: string,
        url: string,
        date_time: datetime,
        extra: string,
      }
  - namespace: kafka.local.nexmark.side_input
    topic: nexmark
    format: maxwell
    columns: { id: long, label: string }
flows:
  # Every bid
  - name: q0
    source: kafka.local.nexmark.bid
    steps:
      - sql: |
          select id, auction, bidder, price, date_time, extra from bid
    sink: { namespace: postgresql.dw.postgres.q0, keys: [id], createTable: true }
  # Prices in euros
  - name: q1
    source: kafka.local.nexmark.bid
    steps:
      - sql: |
          select id, auction, bidder, cast(0.908 * price as decimal(23, 3)) as price, date_time, extra from bid
    sink: { namespace: postgresql.dw.postgres.q1, keys: [id], createTable: true }
  # The bids in some auctions
  - name: q2
    source: kafka.local.nexmark.bid
    steps:
      - sql: |
          select id, auction, price from bid where mod(auction, 123) = 0
    sink: { namespace: postgresql.dw.postgres.q2, keys: [id], createTable: true }
  # Who sells in three states
  - name: q3
    kind: view
    inputs:
      auction: &auction
        source: kafka.local.nexmark.auction
        keys: [id]
        columns:
          {
            id: long,
            item_name: string,
            initial_bid: long,
            reserve: long,
            seller: long,
            category: long,
            expires: datetime,
            date_time: datetime,
            extra: string,
          }
      person: &person
        source: kafka.local.nexmark.person
        keys: [id]
        columns: { id: long, name: string, city: string, state: string, date_time: datetime, extra: string }
    sql: |
      select p.name, p.city, p.state, a.id
      from auction a join person p on a.seller = p.id
      where a.category = 10 and p.state in ('OR', 'ID', 'CA')
    sink: { namespace: postgresql.dw.postgres.q3, keys: [id], createTable: true }
  # The mean winning price in each category
  - name: q4
    kind: view
    inputs:
      auction: *auction
      bid: &bid
        source: kafka.local.nexmark.bid
        keys: [id]
        columns:
          {
            id: long,
            auction: long,
            bidder: long,
            price: long,
            channel: string,
            url: string,
            date_time: datetime,
            extra: string,
          }
    sql: |
      select category, cast(avg(cast(top_price as decimal(20, 6))) as decimal(20, 2)) as mean_price
      from (
        select max(b.price) as top_price, a.category
        from auction a join bid b on a.id = b.auction and b.date_time between a.date_time and a.expires
        group by a.id, a.category
      ) q
      group by category
    sink: { namespace: postgresql.dw.postgres.q4, keys: [category], createTable: true }
  # The auctions with the most bids in the last ten seconds
  - name: q5
    kind: view
    inputs:
      bid: *bid
    sql: |
      with counts as (
        select auction, count(*) as num, window.start as start_time
        from bid group by auction, window(date_time, '10 seconds', '2 seconds')
      )
      select start_time, auction, num
      from (select *, rank() over (partition by start_time order by num desc) as place from counts) ranked
      where place = 1
    sink: { namespace: postgresql.dw.postgres.q5, keys: [start_time, auction], createTable: true }
  # The mean of each seller's last winning prices
  - name: q6
    kind: view
    inputs:
      auction: *auction
      bid: *bid
    sql: |
      select id, seller,
        cast(avg(cast(price as decimal(20, 6))) over (partition by seller order by date_time rows between 10 preceding and current row) as decimal(20, 2)) as mean_price
      from (
        select a.id, a.seller, b.price, b.date_time, row_number() over (partition by a.id order by b.price desc, b.date_time) as place
        from auction a join bid b on a.id = b.auction and b.date_time between a.date_time and a.expires
      ) q
      where place = 1
    sink: { namespace: postgresql.dw.postgres.q6, keys: [id], createTable: true }
  # The highest bids of each ten seconds
  - name: q7
    kind: view
    inputs:
      bid: *bid
    sql: |
      select b.id, b.auction, b.price, b.bidder, b.date_time, b.extra, m.end_time
      from bid b join (
        select max(price) as top_price, window.end as end_time from bid group by window(date_time, '10 seconds')
      ) m on b.price = m.top_price and b.date_time between m.end_time - interval '10' second and m.end_time
    sink: { namespace: postgresql.dw.postgres.q7, keys: [id, end_time], createTable: true }
  # Who has sold something in the ten seconds in which they joined
  - name: q8
    kind: view
    inputs:
      auction: *auction
      person: *person
    sql: |
      select p.id, p.name, p.start_time
      from (select id, name, window.start as start_time from person group by id, name, window(date_time, '10 seconds')) p
      join (select seller, window.start as start_time from auction group by seller, window(date_time, '10 seconds')) a
        on p.id = a.seller and p.start_time = a.start_time
    sink: { namespace: postgresql.dw.postgres.q8, keys: [id, start_time], createTable: true }
  # The winning bid of each auction
  - name: q9
    kind: view
    inputs:
      auction: *auction
      bid: *bid
    sql: |
      select id, item_name, initial_bid, reserve, date_time, expires, seller, category, extra, bidder, price, bid_time, bid_extra
      from (
        select a.*, b.bidder, b.price, b.date_time as bid_time, b.extra as bid_extra,
          row_number() over (partition by a.id order by b.price desc, b.date_time) as place
        from auction a join bid b on a.id = b.auction and b.date_time between a.date_time and a.expires
      ) q
      where place = 1
    sink: { namespace: postgresql.dw.postgres.q9, keys: [id], createTable: true }
  # Every bid, with its day and minute
  - name: q10
    source: kafka.local.nexmark.bid
    steps:
      - sql: |
          select id, auction, bidder, price, date_time, extra,
            date_format(date_time, 'yyyy-MM-dd') as bid_day, date_format(date_time, 'HH:mm') as bid_minute
          from bid
    sink: { namespace: postgresql.dw.postgres.q10, keys: [id], createTable: true }
  # The bids of each session
  - name: q11
    kind: view
    inputs:
      bid: *bid
    sql: |
      select bidder, count(*) as bids, session_window.start as start_time, session_window.end as end_time
      from bid group by bidder, session_window(date_time, '10 seconds')
    sink: { namespace: postgresql.dw.postgres.q11, keys: [bidder, start_time], createTable: true }
  # The bids of each ten seconds, by the time at which they were sent
  - name: q12
    kind: view
    inputs:
      bid: *bid
    sql: |
      select bidder, count(*) as bids, window.start as start_time, window.end as end_time
      from bid group by bidder, window(ums_ts_, '10 seconds')
    sink: { namespace: postgresql.dw.postgres.q12, keys: [bidder, start_time], createTable: true }
  # Every bid, with a label from a side table
  - name: q13
    kind: view
    inputs:
      bid: *bid
      side_input: &side_input
        source: kafka.local.nexmark.side_input
        keys: [id]
        columns: { id: long, label: string }
    sql: |
      select b.id, b.auction, b.bidder, b.price, b.date_time, s.label
      from bid b join side_input s on mod(b.auction, 100) = s.id
    sink: { namespace: postgresql.dw.postgres.q13, keys: [id], createTable: true }
  # A calculation on each bid
  - name: q14
    source: kafka.local.nexmark.bid
    steps:
      - sql: |
          select id, auction, bidder, cast(0.908 * price as decimal(23, 3)) as price, date_time, extra,
            case when hour(date_time) between 8 and 18 then 'dayTime'
              when hour(date_time) <= 6 or hour(date_time) >= 20 then 'nightTime' else 'otherTime' end as time_type,
            char_length(extra) - char_length(replace(extra, 'c', '')) as c_count
          from bid where 0.908 * price > 1000000 and 0.908 * price < 50000000
    sink: { namespace: postgresql.dw.postgres.q14, keys: [id], createTable: true }
  # Bids, bidders and auctions by day
  - name: q15
    kind: view
    inputs:
      bid: *bid
    sql: |
      select date_format(date_time, 'yyyy-MM-dd') as bid_day,
        count(*) as total_bids,
        count(*) filter (where price < 10000) as rank1_bids,
        count(*) filter (where price >= 10000 and price < 1000000) as rank2_bids,
        count(*) filter (where price >= 1000000) as rank3_bids,
        count(distinct bidder) as total_bidders,
        count(distinct bidder) filter (where price < 10000) as rank1_bidders,
        count(distinct bidder) filter (where price >= 10000 and price < 1000000) as rank2_bidders,
        count(distinct bidder) filter (where price >= 1000000) as rank3_bidders,
        count(distinct auction) as total_auctions,
        count(distinct auction) filter (where price < 10000) as rank1_auctions,
        count(distinct auction) filter (where price >= 10000 and price < 1000000) as rank2_auctions,
        count(distinct auction) filter (where price >= 1000000) as rank3_auctions
      from bid group by date_format(date_time, 'yyyy-MM-dd')
    sink: { namespace: postgresql.dw.postgres.q15, keys: [bid_day], createTable: true }
  # The same by channel
  - name: q16
    kind: view
    inputs:
      bid: *bid
    sql: |
      select channel, date_format(date_time, 'yyyy-MM-dd') as bid_day, max(date_format(date_time, 'HH:mm')) as last_minute,
        count(*) as total_bids,
        count(*) filter (where price < 10000) as rank1_bids,
        count(*) filter (where price >= 10000 and price < 1000000) as rank2_bids,
        count(*) filter (where price >= 1000000) as rank3_bids,
        count(distinct bidder) as total_bidders,
        count(distinct bidder) filter (where price < 10000) as rank1_bidders,
        count(distinct bidder) filter (where price >= 10000 and price < 1000000) as rank2_bidders,
        count(distinct bidder) filter (where price >= 1000000) as rank3_bidders,
        count(distinct auction) as total_auctions,
        count(distinct auction) filter (where price < 10000) as rank1_auctions,
        count(distinct auction) filter (where price >= 10000 and price < 1000000) as rank2_auctions,
        count(distinct auction) filter (where price >= 1000000) as rank3_auctions
      from bid group by channel, date_format(date_time, 'yyyy-MM-dd')
    sink: { namespace: postgresql.dw.postgres.q16, keys: [channel, bid_day], createTable: true }
  # Prices by auction and day
  - name: q17
    kind: view
    inputs:
      bid: *bid
    sql: |
      select auction, date_format(date_time, 'yyyy-MM-dd') as bid_day,
        count(*) as total_bids,
        count(*) filter (where price < 10000) as rank1_bids,
        count(*) filter (where price >= 10000 and price < 1000000) as rank2_bids,
        count(*) filter (where price >= 1000000) as rank3_bids,
        min(price) as min_price, max(price) as max_price, sum(price) as sum_price,
        cast(avg(cast(price as decimal(20, 6))) as decimal(20, 2)) as mean_price
      from bid group by auction, date_format(date_time, 'yyyy-MM-dd')
    sink: { namespace: postgresql.dw.postgres.q17, keys: [auction, bid_day], createTable: true }
  # Each bidder's last bid in each auction
  - name: q18
    kind: view
    inputs:
      bid: *bid
    sql: |
      select auction, bidder, price, channel, url, date_time, extra
      from (select *, row_number() over (partition by bidder, auction order by date_time desc) as place from bid) q
      where place = 1
    sink: { namespace: postgresql.dw.postgres.q18, keys: [bidder, auction], createTable: true }
  # The ten highest bids in each auction
  - name: q19
    kind: view
    inputs:
      bid: *bid
    sql: |
      select auction, place, bidder, price, channel, url, date_time, extra
      from (select *, row_number() over (partition by auction order by price desc, id) as place from bid) q
      where place <= 10
    sink: { namespace: postgresql.dw.postgres.q19, keys: [auction, place], createTable: true }
  # The bids of one category, with their auctions
  - name: q20
    kind: view
    inputs:
      auction: *auction
      bid: *bid
    sql: |
      select b.id, auction, bidder, price, channel, url, b.date_time, b.extra,
        item_name, initial_bid, reserve, a.date_time as auction_time, expires, seller, category, a.extra as auction_extra
      from bid b join auction a on b.auction = a.id
      where a.category = 10
    sink: { namespace: postgresql.dw.postgres.q20, keys: [id], createTable: true }
  # Each bid's channel id
  - name: q21
    source: kafka.local.nexmark.bid
    steps:
      - sql: |
          select id, auction, bidder, price, channel,
            case lower(channel) when 'apple' then '0' when 'google' then '1' when 'facebook' then '2' when 'baidu' then '3'
              else regexp_extract(url, '(&|^)channel_id=([^&]*)', 2) end as channel_id
          from bid
          where regexp_extract(url, '(&|^)channel_id=([^&]*)', 2) <> '' or lower(channel) in ('apple', 'google', 'facebook', 'baidu')
    sink: { namespace: postgresql.dw.postgres.q21, keys: [id], createTable: true }
  # The folders in each bid's URL
  - name: q22
    source: kafka.local.nexmark.bid
    steps:
      - sql: |
          select id, auction, bidder, price, channel,
            split_part(url, '/', 4) as dir1, split_part(url, '/', 5) as dir2, split_part(url, '/', 6) as dir3
          from bid
    sink: { namespace: postgresql.dw.postgres.q22, keys: [id], createTable: true }
