import { Decimal, defineStep } from 'wormhole-serverless';

/** Splits each order's total into monthly instalments that add up to it, to the cent. */
export default defineStep({
  adds: 'instalment int, due decimal',

  run(rows, { emit, reject, options }) {
    for (const row of rows) {
      const { total, months } = row;
      if (
        !(total instanceof Decimal) ||
        typeof months !== 'number' ||
        months < 1 ||
        months > Number(options.maxMonths)
      ) {
        reject(row, `An order needs a total, and from 1 to ${options.maxMonths} months.`);
        continue;
      }
      const share = total.divide(new Decimal(BigInt(months)), 2, 'down');
      const last = total.add(share.multiply(new Decimal(BigInt(1 - months))));
      for (let instalment = 1; instalment <= months; instalment++) {
        emit(row, { instalment, due: instalment < months ? share : last });
      }
    }
  },
});
