// NumPy's generator (PCG64) and its two ways of drawing whole numbers, so that probes fall where Python puts them.

const MULTIPLIER = 0x2360ed051fc65da44385df649fccf645n;

class Random {
  constructor([state, increment]) {
    this.state = BigInt(state);
    this.increment = BigInt(increment);
    this.spare = [];
  }

  /** 32 random bits. Each step of the generator gives two such draws. */
  next() {
    if (!this.spare.length) {
      this.state = BigInt.asUintN(128, this.state * MULTIPLIER + this.increment);
      const folded = BigInt.asUintN(64, (this.state >> 64n) ^ this.state);
      const turn = this.state >> 122n;
      const bits = BigInt.asUintN(64, (folded >> turn) | (folded << (64n - turn)));
      this.spare = [Number(bits >> 32n), Number(BigInt.asUintN(32, bits))];
    }
    return this.spare.pop();
  }

  /** As `Generator.integers`, by Lemire's method. The product is exact, since blocks are far shorter than 2^21. */
  below(count) {
    while (count > 1) {
      const product = this.next() * count;
      if (product % 2 ** 32 >= 2 ** 32 % count) return Math.floor(product / 2 ** 32);
    }
    return 0;
  }

  /** As `Generator.permuted`, in place. */
  shuffle(items) {
    for (let i = items.length - 1; i > 0; i--) {
      let j;
      do j = this.next() & (0xffffffff >>> Math.clz32(i));
      while (j > i);
      [items[i], items[j]] = [items[j], items[i]];
    }
    return items;
  }
}
