//! Sixteen numbers side by side, as the widest vector instructions take them.
//!
//! No operation mixes lanes in an order that depends on the processor, so results are the same with
//! any vector width.

use std::ops::{Add, Div, Mul, Sub};

use pulp::{Arch, Simd, WithSimd};

pub const LANES: usize = 16;

/// Compiles a block for the widest vector instructions that this processor has.
/// Only code that is inlined into the block benefits.
macro_rules! vectorised {
    ($body:expr) => {
        $crate::learn::gram::vectorised(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorised;

/// Whether [`Lanes`] takes more than one register.
pub fn has_narrow_registers() -> bool {
    struct Width;
    impl WithSimd for Width {
        type Output = usize;

        fn with_simd<S: Simd>(self, _: S) -> usize {
            S::F32_LANES
        }
    }
    Arch::new().dispatch(Width) < LANES
}

/// Emits no instruction. It stops the compiler from vectorising the loop *around* the lanes instead of the lanes
/// themselves, which it does with gathers at several times the cost.
#[inline(always)]
pub fn fence() {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
}

/// Builds [`Lanes`], or a plain array of another type, from an expression of the lane's number.
macro_rules! each {
    (|$lane:ident| $value:expr) => {
        $crate::learn::lanes::Lanes(each!([f32] | $lane | $value))
    };
    ([$number:ty] |$lane:ident| $value:expr) => {{
        let mut out = [<$number>::default(); $crate::learn::lanes::LANES];
        #[allow(clippy::needless_range_loop)]
        for $lane in 0..$crate::learn::lanes::LANES {
            out[$lane] = $value;
        }
        $crate::learn::lanes::fence();
        out
    }};
}
pub(crate) use each;

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self::splat(0.0);
    pub const INFINITY: Self = Self::splat(f32::INFINITY);
    pub const NEG_INFINITY: Self = Self::splat(f32::NEG_INFINITY);

    #[inline(always)]
    pub const fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        each!(|l| self.0[l].mul_add(factor.0[l], term.0[l]))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        each!(|l| self.0[l].sqrt())
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        each!(|l| self.0[l].abs())
    }

    /// `then` in the lanes where `self < other`, and `otherwise` in the rest.
    #[inline(always)]
    pub fn if_below(self, other: Self, then: Self, otherwise: Self) -> Self {
        each!(|l| {
            let (then, otherwise) = (then.0[l], otherwise.0[l]);
            if self.0[l] < other.0[l] { then } else { otherwise }
        })
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.if_below(other, self, other)
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        other.if_below(self, self, other)
    }

    /// One in the lanes where `self <= other`, and zero in the rest.
    #[inline(always)]
    pub fn at_most(self, other: Self) -> Self {
        other.if_below(self, Self::ZERO, Self::splat(1.0))
    }

    #[inline(always)]
    pub fn any_below(self, other: Self) -> bool {
        let mut any = false;
        for lane in 0..LANES {
            any |= self.0[lane] < other.0[lane];
        }
        any
    }

    #[inline(always)]
    pub fn any_at_most(self, other: Self) -> bool {
        Self::ZERO.any_below(self.at_most(other))
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        // A copy, so that the original can stay in a register.
        each!(|l| self.0[l]).sum_in_place()
    }

    /// Inlined, this would make the compiler split the loop before it into scalars.
    #[inline(never)]
    pub fn sum_in_place(&self) -> f32 {
        let lanes = &self.0;
        let quarters: [f32; 4] = std::array::from_fn(|l| (lanes[l] + lanes[l + 4]) + (lanes[l + 8] + lanes[l + 12]));
        (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $symbol:tt) => {
        impl $trait for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each!(|l| self.0[l] $symbol other.0[l])
            }
        }
    };
}
operator!(Add, add, +);
operator!(Sub, sub, -);
operator!(Mul, mul, *);
operator!(Div, div, /);

/// The number at `place` in a row of blocks.
#[inline(always)]
pub fn at(row: &[Lanes], place: usize) -> f32 {
    row[place / LANES].0[place % LANES]
}

#[inline(always)]
pub fn set(row: &mut [Lanes], place: usize, value: f32) {
    row[place / LANES].0[place % LANES] = value;
}

/// Vectors of one width, stored sixteen to a block with one [`Lanes`] for each coordinate.
pub struct Panel {
    width: usize,
    coordinates: Vec<Lanes>,
}

impl Panel {
    pub fn new<V: AsRef<[f32]>>(width: usize, vectors: impl ExactSizeIterator<Item = V>) -> Self {
        let mut coordinates = vec![Lanes::ZERO; vectors.len().div_ceil(LANES) * width];
        for (place, vector) in vectors.enumerate() {
            let block = &mut coordinates[place / LANES * width..][..width];
            for (lanes, &value) in block.iter_mut().zip(vector.as_ref()) {
                lanes.0[place % LANES] = value;
            }
        }
        Self { width, coordinates }
    }

    /// A panel of one block.
    pub fn of_block(coordinates: Vec<Lanes>) -> Self {
        Self { width: coordinates.len(), coordinates }
    }

    pub fn into_coordinates(self) -> Vec<Lanes> {
        self.coordinates
    }

    pub fn blocks(&self) -> usize {
        self.coordinates.len() / self.width
    }

    #[inline(always)]
    pub fn block(&self, block: usize) -> &[Lanes] {
        &self.coordinates[block * self.width..][..self.width]
    }
}
