/**
 * The columns of TPC-H's tables that its queries use. Each has far fewer values than the specification gives it, so that
 * a few rows meet every filter.
 */

const [SUPPLIERS, CUSTOMERS, PARTS, ORDERS] = [24, 60, 60, 200];
const [SUPPLIERS_OF_PART, LINES_OF_ORDER] = [3, 5];
const REGIONS = ['EUROPE', 'AMERICA'];
const NATIONS = ['FRANCE', 'BRAZIL', 'GERMANY', 'CANADA'];
const COLORS = ['forest', 'green', 'ivory'];
const TYPES = ['ECONOMY ANODIZED STEEL', 'PROMO PLATED BRASS', 'MEDIUM POLISHED BRASS'];
const DECIMAL = 'decimal(12,2)';

const supplierOf = (part, place) => (part + place * 7) % SUPPLIERS;
const dateOf = (day) => new Date(Date.UTC(1994, 9, 1 + day)).toISOString().slice(0, 10);
const cents = ({ below }, least, most) => ((least + below(most - least + 1)) / 100).toFixed(2);
const phone = ({ pick, below }) => `${pick([13, 17, 23, 31, 32])}-${100 + below(900)}`;
/** So that a change can move a row of a small table, while each name is seldom without a row. */
const mostly = ({ chance, pick }, values, number) =>
  chance(0.7) ? values[number % values.length] : pick(values);

/** `rows` come first, then `changes` in each later stage. `key` and `values` make the row that has a given number. */
export const TABLES = {
  region: {
    rows: 4,
    changes: 2,
    columns: { r_regionkey: 'int', r_name: 'string' },
    key: (number) => ({ r_regionkey: number }),
    values: (random, number) => ({ r_name: mostly(random, REGIONS, number) }),
  },
  nation: {
    rows: 12,
    changes: 6,
    columns: { n_nationkey: 'int', n_name: 'string', n_regionkey: 'int' },
    key: (number) => ({ n_nationkey: number }),
    values: (random, number) => ({ n_name: mostly(random, NATIONS, number), n_regionkey: random.below(4) }),
  },
  supplier: {
    rows: SUPPLIERS,
    changes: 12,
    columns: {
      s_suppkey: 'int',
      s_name: 'string',
      s_address: 'string',
      s_nationkey: 'int',
      s_phone: 'string',
      s_acctbal: DECIMAL,
      s_comment: 'string',
    },
    key: (number) => ({ s_suppkey: number }),
    values: (random, number) => ({
      s_name: `Supplier#${number}`,
      s_address: `Dock ${random.below(100)}`,
      s_nationkey: random.below(12),
      s_phone: phone(random),
      s_acctbal: cents(random, -99_999, 999_999),
      s_comment: random.chance(0.25) ? 'Customer has Complaints' : 'none',
    }),
  },
  customer: {
    rows: CUSTOMERS,
    changes: 30,
    columns: {
      c_custkey: 'int',
      c_name: 'string',
      c_address: 'string',
      c_nationkey: 'int',
      c_phone: 'string',
      c_acctbal: DECIMAL,
      c_mktsegment: 'string',
      c_comment: 'string',
    },
    key: (number) => ({ c_custkey: number }),
    values: (random, number) => ({
      c_name: `Customer#${number}`,
      c_address: `Road ${random.below(100)}`,
      c_nationkey: random.below(12),
      c_phone: phone(random),
      c_acctbal: cents(random, -99_999, 999_999),
      c_mktsegment: random.pick(['BUILDING', 'MACHINERY']),
      c_comment: random.pick(['new', 'loyal']),
    }),
  },
  part: {
    rows: PARTS,
    changes: 30,
    columns: {
      p_partkey: 'int',
      p_name: 'string',
      p_mfgr: 'string',
      p_brand: 'string',
      p_type: 'string',
      p_size: 'int',
      p_container: 'string',
    },
    key: (number) => ({ p_partkey: number }),
    values: ({ pick, below }) => ({
      p_name: `${pick(COLORS)} ${pick(COLORS)}`,
      p_mfgr: `Manufacturer#${1 + below(5)}`,
      p_brand: pick(['Brand#12', 'Brand#23', 'Brand#34']),
      p_type: pick(TYPES),
      p_size: pick([3, 9, 12]),
      p_container: pick(['SM CASE', 'MED BOX', 'LG PACK']),
    }),
  },
  partsupp: {
    rows: PARTS * SUPPLIERS_OF_PART,
    changes: 60,
    columns: { ps_partkey: 'int', ps_suppkey: 'int', ps_availqty: 'int', ps_supplycost: DECIMAL },
    key(number) {
      const part = Math.floor(number / SUPPLIERS_OF_PART);
      return { ps_partkey: part, ps_suppkey: supplierOf(part, number % SUPPLIERS_OF_PART) };
    },
    values: (random) => ({ ps_availqty: 1 + random.below(60), ps_supplycost: cents(random, 100, 100_000) }),
  },
  orders: {
    rows: ORDERS,
    changes: 100,
    columns: {
      o_orderkey: 'bigint',
      o_custkey: 'int',
      o_orderstatus: 'string',
      o_totalprice: DECIMAL,
      o_orderdate: 'date',
      o_orderpriority: 'string',
      o_shippriority: 'int',
      o_comment: 'string',
    },
    key: (number) => ({ o_orderkey: number }),
    values: (random) => ({
      // As in the specification, a third of the customers have no orders.
      o_custkey: random.below((CUSTOMERS * 2) / 3),
      o_orderstatus: random.pick(['F', 'O']),
      o_totalprice: cents(random, 100_000, 50_000_000),
      o_orderdate: dateOf(random.below(550)),
      o_orderpriority: random.pick(['1-URGENT', '2-HIGH', '3-MEDIUM', '5-LOW']),
      o_shippriority: random.below(2),
      o_comment: random.chance(0.2) ? 'special packing requests' : 'none',
    }),
  },
  lineitem: {
    rows: ORDERS * LINES_OF_ORDER,
    changes: 400,
    columns: {
      l_orderkey: 'bigint',
      l_linenumber: 'int',
      l_partkey: 'int',
      l_suppkey: 'int',
      l_quantity: DECIMAL,
      l_extendedprice: DECIMAL,
      l_discount: DECIMAL,
      l_tax: DECIMAL,
      l_returnflag: 'string',
      l_linestatus: 'string',
      l_shipdate: 'date',
      l_commitdate: 'date',
      l_receiptdate: 'date',
      l_shipinstruct: 'string',
      l_shipmode: 'string',
    },
    key: (number) => ({
      l_orderkey: Math.floor(number / LINES_OF_ORDER),
      l_linenumber: number % LINES_OF_ORDER,
    }),
    values(random) {
      const [part, day] = [random.below(PARTS), random.below(750)];
      return {
        l_partkey: part,
        l_suppkey: supplierOf(part, random.below(SUPPLIERS_OF_PART)),
        l_quantity: `${1 + random.below(50)}.00`,
        l_extendedprice: cents(random, 90_000, 10_000_000),
        l_discount: cents(random, 0, 10),
        l_tax: cents(random, 0, 8),
        l_returnflag: random.pick(['R', 'A', 'N']),
        l_linestatus: random.pick(['F', 'O']),
        l_shipdate: dateOf(day),
        l_commitdate: dateOf(day - 10 + random.below(60)),
        l_receiptdate: dateOf(day + 1 + random.below(30)),
        l_shipinstruct: random.chance(0.7) ? 'DELIVER IN PERSON' : 'NONE',
        l_shipmode: random.pick(['AIR', 'AIR REG', 'MAIL', 'SHIP']),
      };
    },
  },
};
