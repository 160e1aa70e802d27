/-! ## Terms that differ only in their brackets, and in where their constants stand -/

theorem ofRat_mkRat (n : Int) {d : Nat} (h : d ≠ 0) : (ofRat (mkRat n d) : M.R) = n / d := by
  generalize same : mkRat n d = q
  obtain ⟨m, m₀, rfl, rfl⟩ := Rat.mkRat_num_den h same
  have := Preorder.ne_of_gt (cast_pos (M := M) m₀)
  simp only [ofRat, Ring.intCast_mul, Ring.intCast_natCast, Semiring.natCast_mul]
  clear same h; grind only

theorem ofRat_nat (n : Nat) : (ofRat (mkRat n 1) : M.R) = OfNat.ofNat n := by
  rw [ofRat_mkRat _ (by decide), Ring.intCast_natCast, Semiring.natCast_one,
    Semiring.ofNat_eq_natCast n]
  grind only

theorem ofRat_ops (a b : Rat) : (ofRat (a + b) : M.R) = ofRat a + ofRat b ∧
    (ofRat (a * b) : M.R) = ofRat a * ofRat b := by
  have h := Nat.mul_ne_zero a.den_nz b.den_nz
  rw [Rat.add_def', Rat.mul_def', ofRat_mkRat _ h, ofRat_mkRat _ h]
  have := Preorder.ne_of_gt (cast_pos (M := M) a.den_nz)
  have := Preorder.ne_of_gt (cast_pos (M := M) b.den_nz)
  simp only [ofRat, Ring.intCast_add, Ring.intCast_mul, Ring.intCast_natCast, Semiring.natCast_mul]
  clear h; grind only

theorem ofRat_zero : (ofRat 0 : M.R) = 0 := ofRat_nat 0
theorem ofRat_one : (ofRat 1 : M.R) = 1 := ofRat_nat 1

theorem ofRat_minus : (ofRat (-1) : M.R) = -1 := by
  have := (ofRat_ops (M := M) (-1) 1).1
  rw [Rat.neg_add_cancel, ofRat_zero, ofRat_one] at this; grind only

theorem ofRat_inv (a : Rat) : (ofRat a⁻¹ : M.R) = (ofRat a)⁻¹ := by
  by_cases h : a = 0
  · rw [h, Rat.inv_zero, ofRat_zero, Field.inv_zero]
  · exact Field.eq_inv_of_mul_eq_one (by rw [← (ofRat_ops ..).2, Rat.inv_mul_cancel _ h, ofRat_one])

theorem ofRat_pow (a : Rat) (n : Nat) : (ofRat (a ^ n) : M.R) = (ofRat a : M.R) ^ n := by
  induction n <;> simp only [Rat.pow_zero, Rat.pow_succ, ofRat_one, (ofRat_ops ..).2,
    Semiring.pow_zero, Semiring.pow_succ, *]

def rat (q : Rat) : E := .leaf (.rat q)

def E.constant : E → Option Rat
  | leaf (.rat q) => q
  | _ => none

theorem E.eval_constant {e : E} {q} (h : e.constant = some q) : e.eval p ρ = ofRat q := by
  unfold constant at h; split at h <;> cases h; rfl

/-- A sum or a product. A tidy one leans to the left, with its one constant last. -/
inductive Op where
  | add | mul

namespace Op
def unit : Op → Rat | add => 0 | mul => 1
def fold : Op → Rat → Rat → Rat | add => (· + ·) | mul => (· * ·)
def node : Op → E → E → E | add => .add | mul => .mul
def eval : Op → M.R → M.R → M.R | add => (· + ·) | mul => (· * ·)

def append : Op → E → E → E
  | add, a, .add b c => .add (append add a b) c
  | mul, a, .mul b c => .mul (append mul a b) c
  | op, a, b => op.node a b

def split : Op → E → Option E × Option Rat
  | _, .leaf (.rat q) => (none, q)
  | add, .add a (.leaf (.rat q)) | mul, .mul a (.leaf (.rat q)) => (a, q)
  | _, e => (e, none)

def close (op : Op) : Option E → Option Rat → E
  | none, q => rat (q.getD op.unit)
  | some a, none => a
  | some a, some q => if q = op.unit then a else op.node a (rat q)

def join (op : Op) (a b : E) : E :=
  op.close ((op.split a).1.merge op.append (op.split b).1) ((op.split a).2.merge op.fold (op.split b).2)

/-- The value of a term and a constant, either of which may be missing. -/
def value (op : Op) (p : Point M) (ρ : Env) (a : Option E) (q : Option Rat) : M.R :=
  op.eval ((a.getD (rat op.unit)).eval p ρ) (ofRat (q.getD op.unit))

theorem eval_append (op : Op) (a b) :
    (op.append a b).eval p ρ = op.eval (a.eval p ρ) (b.eval p ρ) := by
  fun_induction append op a b
  · simp only [E.eval, eval, Semiring.add_assoc, *]
  · simp only [E.eval, eval, Semiring.mul_assoc, *]
  · rename_i op _ _ _ _; cases op <;> rfl

theorem eval_unit (op : Op) (x : M.R) :
    op.eval x (ofRat op.unit) = x ∧ op.eval (ofRat op.unit) x = x := by
  cases op <;> simp only [eval, unit, ofRat_zero, ofRat_one] <;> grind only

theorem eval_split (op : Op) (e : E) : op.value p ρ (op.split e).1 (op.split e).2 = e.eval p ρ := by
  fun_cases split op e <;> first | rfl | exact (eval_unit ..).1 | exact (eval_unit ..).2

theorem eval_close (op : Op) (a q) : (op.close a q).eval p ρ = op.value p ρ a q := by
  fun_cases close op a q
  · exact (eval_unit ..).2.symm
  · exact (eval_unit ..).1.symm
  · exact (eval_unit ..).1.symm
  · cases op <;> rfl

theorem eval_join (op : Op) (a b) : (op.join a b).eval p ρ = op.eval (a.eval p ρ) (b.eval p ρ) := by
  have terms (a b : Option E) : ((a.merge op.append b).getD (rat op.unit)).eval p ρ =
      op.eval ((a.getD (rat op.unit)).eval p ρ) ((b.getD (rat op.unit)).eval p ρ) := by
    cases a <;> cases b <;> first
      | exact eval_append .. | exact (eval_unit ..).1.symm | exact (eval_unit ..).2.symm
  have constants (a b : Option Rat) : (ofRat ((a.merge op.fold b).getD op.unit) : M.R) =
      op.eval (ofRat (a.getD op.unit)) (ofRat (b.getD op.unit)) := by
    cases a <;> cases b <;> try first | exact (eval_unit ..).1.symm | exact (eval_unit ..).2.symm
    cases op; exact (ofRat_ops ..).1; exact (ofRat_ops ..).2
  rw [← op.eval_split a, ← op.eval_split b, join, eval_close, value, terms, constants]
  clear terms constants; cases op <;> simp only [value, eval] <;> grind only
end Op

def E.tidy : E → E
  | num n => rat (mkRat n 1)
  | neg a => Op.mul.join a.tidy (rat (-1))
  | pow a n => if n = 0 then rat 1 else a.tidy.constant.elim (pow a.tidy n) fun q => rat (q ^ n)
  | over a n => Op.mul.join a.tidy (rat (mkRat n 1)⁻¹)
  | add a b => Op.add.join a.tidy b.tidy
  | sub a b => Op.add.join a.tidy (Op.mul.join b.tidy (rat (-1)))
  | mul a b => Op.mul.join a.tidy b.tidy
  | div a b => Op.mul.join a.tidy (b.tidy.constant.elim (div (num 1) b.tidy) fun q => rat q⁻¹)
  | fn k a b => fn k a.tidy b.tidy
  | sum i a => sum i a.tidy
  | e => e

theorem E.eval_tidy (e : E) : e.tidy.eval p ρ = e.eval p ρ := by
  induction e generalizing ρ with
  | pow a n ha =>
    unfold tidy; split
    · simp only [rat, eval, Leaf.eval, ofRat_one, Semiring.pow_zero, *]
    cases h : a.tidy.constant
    · exact congrArg (· ^ n) ha
    · exact (ofRat_pow ..).trans (congrArg (· ^ n) ((eval_constant h).symm.trans ha))
  | div a b ha hb =>
    simp only [tidy, Op.eval_join, Op.eval, eval, ha, Field.div_eq_mul_inv]
    cases h : b.tidy.constant
    · simp only [Option.elim, eval, hb, Field.div_eq_mul_inv, Semiring.one_mul]
    · rw [← hb, eval_constant h, ← ofRat_inv]; rfl
  | _ => simp only [tidy, Op.eval_join, Op.eval, rat, eval, Leaf.eval, ofRat_nat, ofRat_minus,
      ofRat_inv, Ring.mul_neg, Semiring.mul_one, Ring.sub_eq_add_neg, Field.div_eq_mul_inv, *]

def similar (a b : E) : Bool := a == b || a.tidy == b.tidy

theorem eval_similar {a b} (h : similar a b = true) : a.eval p ρ = b.eval p ρ := by
  rcases Bool.or_eq_true_iff.mp h with h | h
  · rw [eq_of_beq h]
  · rw [← a.eval_tidy, eq_of_beq h, b.eval_tidy]
