create table customers (id bigint primary key, tier text, tax_percent numeric(4, 2));
insert into customers values (1, 'gold', 25), (2, 'basic', 7.7);
