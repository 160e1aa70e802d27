/-
The theorem is at the end of this file. Before it come the rules of a sum-of-squares proof, each
proved here from core Lean alone, and then the steps. Lean's kernel multiplies out each identity.
-/
set_option autoImplicit false
set_option maxRecDepth 100000
set_option maxHeartbeats 0
set_option exponentiation.threshold 100000
set_option linter.all false
set_option linter.unusedVariables false
set_option linter.unusedSectionVars false
open Lean.Grind Std
universe u

noncomputable section
namespace Sos
attribute [local instance] Semiring.natCast

/-- An ordered field, and a value in it for each variable. -/
structure Point where
  R : Type u
  [field : Field R] [le : LE R] [lt : LT R]
  [lawful : LawfulOrderLT R] [linear : IsLinearOrder R] [ordered : OrderedRing R]
  value : Nat → R
attribute [local instance] Point.field Point.le Point.lt Point.lawful Point.linear Point.ordered

/-! ## Expressions -/

inductive E where
  | var (i : Nat) | num (n : Nat) | neg (a : E) | pow (a : E) (n : Nat) | over (a : E) (n : Nat)
  | add (a b : E) | sub (a b : E) | mul (a b : E) | div (a b : E)
  deriving DecidableEq

def E.eval {R : Type u} [Field R] (v : Nat → R) : E → R
  | var i => v i
  | num n => OfNat.ofNat n
  | neg a => -a.eval v
  | pow a n => a.eval v ^ n
  | over a n => a.eval v / OfNat.ofNat n
  | add a b => a.eval v + b.eval v
  | sub a b => a.eval v - b.eval v
  | mul a b => a.eval v * b.eval v
  | div a b => a.eval v / b.eval v

def E.subst (σ : List E) (e : E) : E :=
  e.rec (fun i => σ.getD i (var i)) num (fun _ => neg) (fun _ n a => pow a n) (fun _ n a => over a n)
    (fun _ _ => add) (fun _ _ => sub) (fun _ _ => mul) (fun _ _ => div)

theorem E.eval_subst {R : Type u} [Field R] (v : Nat → R) (σ : List E) (e : E) :
    (e.subst σ).eval v = e.eval fun i => (σ.getD i (var i)).eval v := by
  induction e <;> simp_all [subst, eval]

declare_syntax_cat sos
syntax:max ident : sos
syntax:max num : sos
syntax:max "#" noWs num : sos
syntax:max "(" sos ")" : sos
syntax:80 sos:81 " ^ " num : sos
syntax:75 "-" sos:75 : sos
syntax:70 sos:70 " * " sos:71 : sos
syntax:70 sos:70 " / " sos:71 : sos
syntax:65 sos:65 " + " sos:66 : sos
syntax:65 sos:65 " - " sos:66 : sos
/-- An expression as data. `#3` is variable 3, and a name is one defined under `Term`. -/
syntax:max "⟪" sos "⟫" : term
macro_rules
  | `(⟪$a + $b⟫) => `(E.add ⟪$a⟫ ⟪$b⟫)
  | `(⟪$a - $b⟫) => `(E.sub ⟪$a⟫ ⟪$b⟫)
  | `(⟪$a * $b⟫) => `(E.mul ⟪$a⟫ ⟪$b⟫)
  | `(⟪$a / $n:num⟫) => `(E.over ⟪$a⟫ (nat_lit $n))
  | `(⟪$a / $b⟫) => `(E.div ⟪$a⟫ ⟪$b⟫)
  | `(⟪$a ^ $n:num⟫) => `(E.pow ⟪$a⟫ (nat_lit $n))
  | `(⟪-$a⟫) => `(E.neg ⟪$a⟫)
  | `(⟪($a)⟫) => `(⟪$a⟫)
  | `(⟪$n:num⟫) => `(E.num (nat_lit $n))
  | `(⟪#$n:num⟫) => `(E.var (nat_lit $n))
  | `(⟪$x:ident⟫) => pure (Lean.mkIdent (`Term ++ x.getId))

/-! ## Polynomials

These are written with bare recursors and natural numbers, which the kernel runs fastest. -/

/-- `cons m a b p` is (a - b) m + p, where the digits of `m` in some base are its exponents. -/
inductive P where
  | nil | cons (m a b : Nat) (p : P)

namespace P
def add (p : P) : P → P :=
  p.rec (fun q => q) fun m a b p addRest q =>
    q.rec (cons m a b p) fun n c d q addAll =>
      (n.ble m).rec (cons m a b (addRest (cons n c d q)))
        ((m.beq n).rec (cons n c d addAll) (cons m (a.add c) (b.add d) (addRest q)))

def scale (m a b : Nat) (p : P) : P :=
  p.rec nil fun n c d _ => cons (m.add n) ((a.mul c).add (b.mul d)) ((a.mul d).add (b.mul c))

def neg (p : P) : P := p.rec nil fun m a b _ => cons m b a

def rows (p q : P) : P := p.rec nil fun m a b _ rest => (scale m a b q).add rest

def isShorter (p : P) : P → Bool :=
  p.rec (fun _ => true) fun _ _ _ _ rest q => q.rec false fun _ _ _ q _ => rest q

def mul (p q : P) : P := (p.isShorter q).rec (q.rows p) (p.rows q)

/-- (t + r)² = t (t + 2 r) + r², which takes half the products. -/
def square (p : P) : P :=
  p.rec nil fun m a b r rest =>
    ((scale m a b (cons m a b nil)).add (scale m (a.add a) (b.add b) r)).add rest

def pow (p : P) (k n : Nat) : P :=
  (n.beq 2).rec (n.rec (cons 0 k 0 nil) fun _ q => q.mul p) (scale 0 k 0 p.square)

def isZero (p : P) : Bool := p.rec true fun _ a b _ rest => (a.beq b).rec false rest

variable {R : Type u} [Field R] (v : Nat → R) (B : Nat)

/-- The exponents, from variable i on, are the digits of `m` in base B + 2. -/
def monomial (m i : Nat) : R :=
  if _ : m = 0 then 1 else v i ^ (m % (B + 2)) * monomial (m / (B + 2)) (i + 1)
decreasing_by exact Nat.div_lt_self (by omega) (by omega)

def degree (m : Nat) : Nat := if _ : m = 0 then 0 else m % (B + 2) + degree (m / (B + 2))
decreasing_by exact Nat.div_lt_self (by omega) (by omega)

theorem monomial_zero (i) : monomial v B 0 i = 1 := by rw [monomial]; rfl

theorem degree_zero : degree B 0 = 0 := by rw [degree]; rfl

theorem digits (m i) : degree B m = m % (B + 2) + degree B (m / (B + 2)) ∧
    monomial v B m i = v i ^ (m % (B + 2)) * monomial v B (m / (B + 2)) (i + 1) := by
  by_cases h : m = 0
  · simp [h, monomial_zero, Semiring.pow_zero, Semiring.mul_one]
  · rw [degree, monomial]; simp [h]

/-- While the degree is below the base no digit carries, so adding codes multiplies monomials. -/
theorem monomial_add (m n i) (h : degree B m + degree B n ≤ B) :
    degree B (m + n) = degree B m + degree B n ∧
    monomial v B (m + n) i = monomial v B m i * monomial v B n i := by
  induction m using Nat.strongRecOn generalizing n i with | _ m ih
  by_cases zero : m = 0
  · simp [zero, monomial_zero, degree_zero, Semiring.one_mul]
  have ⟨m₁, m₂⟩ := digits v B m i
  have ⟨n₁, n₂⟩ := digits v B n i
  have ⟨s₁, s₂⟩ := digits v B (m + n) i
  have small : m % (B + 2) + n % (B + 2) < B + 2 := by omega
  rw [Nat.add_mod m, Nat.mod_eq_of_lt small, Nat.add_div (by omega), if_neg (by omega)] at s₁ s₂
  simp only [Nat.add_zero] at s₁ s₂
  have ⟨i₁, i₂⟩ := ih (m / (B + 2)) (Nat.div_lt_self (by omega) (by omega)) (n / (B + 2)) (i + 1)
    (by omega)
  refine ⟨by omega, ?_⟩
  rw [s₂, i₂, m₂, n₂, Semiring.pow_add]
  simp only [Semiring.mul_assoc, CommSemiring.mul_left_comm (v i ^ (n % (B + 2)))]

theorem monomial_var (n i) :
    degree B ((B + 2) ^ n) = 1 ∧ monomial v B ((B + 2) ^ n) i = v (i + n) := by
  induction n generalizing i with
  | zero =>
    simpa [Nat.div_eq_of_lt, monomial_zero, degree_zero, Semiring.pow_one, Semiring.mul_one]
      using digits v B 1 i
  | succ n ih =>
    simpa [Nat.pow_succ, ih (i + 1), Semiring.pow_zero, Semiring.one_mul, Nat.add_assoc,
      Nat.add_comm 1] using digits v B ((B + 2) ^ (n + 1)) i

def eval : P → R
  | nil => 0
  | cons m a b p => ((a : R) - b) * monomial v B m 0 + eval p

def Below (d : Nat) : P → Prop
  | nil => True
  | cons m _ _ p => degree B m ≤ d ∧ Below d p

/-- `p` has the value `x`, and a degree of at most `d`. -/
def Is (p : P) (d : Nat) (x : R) : Prop := p.Below B d ∧ p.eval v B = x

variable {v B} {p q : P} {d e : Nat} {x y : R}
attribute [local simp] Is eval Below Semiring.natCast_add Semiring.natCast_mul Semiring.natCast_zero

theorem Is.le (h : Is v B p d x) (le : d ≤ e) : Is v B p e x := by
  refine ⟨?_, h.2⟩
  have h := h.1
  induction p generalizing x with
  | nil => trivial
  | cons m a b p ih => exact ⟨Nat.le_trans h.1 le, ih ⟨h.2, rfl⟩ h.2⟩

theorem Is.add (hp : Is v B p d x) (hq : Is v B q d y) : Is v B (p.add q) d (x + y) := by
  obtain ⟨hp, rfl⟩ := hp; obtain ⟨hq, rfl⟩ := hq
  induction p generalizing q with
  | nil => exact ⟨hq, (AddCommMonoid.zero_add _).symm⟩
  | cons m a b p addRest =>
    induction q with
    | nil => exact ⟨hp, (Semiring.add_zero _).symm⟩
    | cons n c d q addAll =>
      have h₁ := addRest hp.2 hq; have h₂ := addAll hq.2; have h₃ := addRest hp.2 hq.2
      clear addRest addAll
      show Is v B ((n.ble m).rec (cons m a b (p.add (cons n c d q))) ((m.beq n).rec
        (cons n c d ((cons m a b p).add q)) (cons m (a + c) (b + d) (p.add q)))) _ _
      cases n.ble m
      · exact ⟨⟨hp.1, h₁.1⟩, by simp only [eval, h₁.2, Semiring.add_assoc]⟩
      cases same : m.beq n
      · exact ⟨⟨hq.1, h₂.1⟩, by simp only [eval, h₂.2, AddCommMonoid.add_left_comm]⟩
      cases Nat.eq_of_beq_eq_true same
      exact ⟨⟨hp.1, h₃.1⟩, by simp [h₃.2]; clear h₁ h₂ h₃ hp hq; grind only⟩

theorem Is.neg (hp : Is v B p d x) : Is v B p.neg d (-x) := by
  obtain ⟨hp, rfl⟩ := hp
  induction p <;> simp_all [P.neg] <;> grind only

theorem Is.scale {m a b} (hm : degree B m ≤ d) (hq : Is v B q e y) (fits : d + e ≤ B) :
    Is v B (scale m a b q) (d + e) ((a - b) * monomial v B m 0 * y) := by
  obtain ⟨hq, rfl⟩ := hq
  induction q with
  | nil => exact ⟨trivial, (Semiring.mul_zero _).symm⟩
  | cons n c d q ih =>
    have hn := hq.1
    have ⟨h₁, h₂⟩ := monomial_add v B m n 0 (by omega)
    have ⟨i₁, i₂⟩ := ih hq.2
    show Is v B (cons (m + n) (a * c + b * d) (a * d + b * c) (P.scale m a b q)) _ _
    exact ⟨⟨by omega, i₁⟩, by simp [h₂, i₂]; clear ih hq hn hm h₁ h₂ i₁ i₂ fits; grind only⟩

theorem Is.rows (hp : Is v B p d x) (hq : Is v B q e y) (fits : d + e ≤ B) :
    Is v B (p.rows q) (d + e) (x * y) := by
  obtain ⟨hp, rfl⟩ := hp
  induction p with
  | nil => exact ⟨trivial, (Semiring.zero_mul _).symm⟩
  | cons m a b p ih => rw [eval, Semiring.right_distrib]; exact (hq.scale hp.1 fits).add (ih hp.2)

theorem Is.as (h : Is v B p d x) (same : x = y) : Is v B p d y := same ▸ h

theorem Is.mul (hp : Is v B p d x) (hq : Is v B q e y) (fits : d + e ≤ B) :
    Is v B (p.mul q) (d + e) (x * y) := by
  unfold P.mul
  cases p.isShorter q
  · exact ((hq.rows hp (by omega)).le (by omega)).as (CommSemiring.mul_comm ..)
  · exact hp.rows hq fits

theorem is_term {m} (k : Nat) (h : degree B m = d ∧ monomial v B m 0 = x) :
    Is v B (cons m k 0 nil) d (k * x) := by
  simp [h]; grind only

theorem is_number (k : Nat) : Is v B (cons 0 k 0 nil) 0 k :=
  (is_term k ⟨degree_zero B, monomial_zero v B 0⟩).as (Semiring.mul_one _)

theorem Is.square (hp : Is v B p d x) (fits : d + d ≤ B) : Is v B p.square (d + d) (x * x) := by
  obtain ⟨hp, rfl⟩ := hp
  induction p with
  | nil => exact ⟨trivial, (Semiring.zero_mul _).symm⟩
  | cons m a b r ih =>
    have head : Is v B (cons m a b nil) d _ := ⟨⟨hp.1, trivial⟩, rfl⟩
    have rest : Is v B r d _ := ⟨hp.2, rfl⟩
    refine (((head.scale hp.1 fits).add (rest.scale hp.1 fits)).add (ih hp.2)).as ?_
    simp; clear ih head rest hp fits; grind only

theorem Is.pow (k n : Nat) (hp : n ≠ 0 → Is v B p d x) (fits : d * n ≤ B) :
    Is v B (p.pow k n) (d * n) (k * x ^ n) := by
  unfold P.pow
  cases two : n.beq 2
  · clear two
    induction n with
    | zero => exact (is_number k).as (by rw [Semiring.pow_zero, Semiring.mul_one])
    | succ n ih =>
      have hp := hp (by omega)
      exact ((ih (fun _ => hp) (Nat.le_of_add_right_le fits)).mul hp fits).as
        (by rw [Semiring.pow_succ, Semiring.mul_assoc])
  · cases Nat.eq_of_beq_eq_true two
    have square := (hp (by omega)).square (by omega)
    refine ((square.scale (Nat.le_of_eq (degree_zero B)) (by omega)).le (by omega)).as ?_
    simp [monomial_zero]; clear hp square; grind only

theorem eval_isZero (h : p.isZero = true) : p.eval v B = 0 := by
  induction p with
  | nil => rfl
  | cons m a b p ih =>
    have h : (a.beq b).rec false p.isZero = true := h
    cases same : a.beq b <;> simp_all; grind only
end P

/-- A common denominator of the coefficients, or 0 if the expression is no polynomial. -/
def E.den (e : E) : Nat :=
  e.rec (fun _ => 1) (fun _ => 1) (fun _ a => a) (fun _ n a => a.pow n) (fun _ n a => a.mul n)
    (fun _ _ => Nat.lcm) (fun _ _ => Nat.lcm) (fun _ _ => Nat.mul) (fun _ _ _ _ => 0)

def E.share (a b : E) (k : Nat) : Nat := k.mul (b.den.div (a.den.gcd b.den))

def E.degree (e : E) : Nat :=
  e.rec (fun _ => 1) (fun _ => 0) (fun _ a => a) (fun _ n a => a.mul n) (fun _ _ a => a)
    (fun _ _ a b => a.add (b.sub a)) (fun _ _ a b => a.add (b.sub a)) (fun _ _ => Nat.add)
    (fun _ _ _ _ => 0)

/-- `k * e.den * e`, multiplied out. -/
def E.poly (base : Nat) (e : E) : Nat → P :=
  e.rec (fun i k => .cons (base.pow i) k 0 .nil) (fun n k => .cons 0 (k.mul n) 0 .nil)
    (fun _ p k => (p k).neg) (fun _ n p k => (p 1).pow k n) (fun _ _ p => p)
    (fun a b p q k => (p (a.share b k)).add (q (b.share a k)))
    (fun a b p q k => (p (a.share b k)).add (q (b.share a k)).neg)
    (fun _ _ p q k => (p k).mul (q 1)) (fun _ _ _ _ _ => .nil)

def E.isZero (e : E) : Bool := e.den != 0 && (e.poly (e.degree.add 2) 1).isZero

variable {p : Point.{u}}

theorem cast_pos {n : Nat} (h : n ≠ 0) : 0 < (n : p.R) :=
  OrderedRing.pos_natCast_of_pos n (by omega)

theorem E.share_den (a b : E) (k) : a.share b k * a.den = k * a.den.lcm b.den := by
  show k * (b.den / a.den.gcd b.den) * a.den = _
  rw [Nat.lcm, Nat.mul_div_assoc _ (Nat.gcd_dvd_right ..)]; ac_rfl

theorem E.poly_is (e : E) (B k : Nat) (h : e.den ≠ 0) (fits : e.degree ≤ B) :
    P.Is p.value B (e.poly (B + 2) k) e.degree ((k * e.den : Nat) * e.eval p.value) := by
  induction e generalizing k with
  | var i => exact (P.is_term k (P.monomial_var ..)).as (by simp [den, eval])
  | num n =>
    exact (P.is_number (k * n)).as
      (by simp [den, eval, Semiring.natCast_mul, Semiring.ofNat_eq_natCast n])
  | neg a ha => exact (ha k h fits).neg.as (Ring.mul_neg ..).symm
  | pow a n ha =>
    have h : a.den ^ n ≠ 0 := h
    have fits : a.degree * n ≤ B := fits
    have base (pos : n ≠ 0) := ha 1 (by intro e; simp [e, pos] at h)
      (Nat.le_trans (Nat.le_mul_of_pos_right _ (by omega)) fits)
    refine (P.Is.pow k n base fits).as ?_
    show _ = ((k * a.den ^ n : Nat) : p.R) * a.eval p.value ^ n
    rw [Nat.one_mul, CommSemiring.mul_pow, Semiring.natCast_mul, Semiring.natCast_pow,
      Semiring.mul_assoc]
  | over a n ha =>
    have ⟨h₁, h₂⟩ := Nat.mul_ne_zero_iff.mp h
    have := Preorder.ne_of_gt (cast_pos (p := p) h₂)
    refine (ha k h₁ fits).as ?_
    show _ = ((k * (a.den * n) : Nat) : p.R) * (a.eval p.value / OfNat.ofNat n)
    simp only [Semiring.ofNat_eq_natCast n, Semiring.natCast_mul]; clear ha h fits; grind only
  | add a b ha hb | sub a b ha hb =>
    have h : a.den.lcm b.den ≠ 0 := h
    have fits : a.degree + (b.degree - a.degree) ≤ B := fits
    have ha := (ha (a.share b k) (by intro e; simp [e] at h) (by omega)).le
      (Nat.le_add_right _ (b.degree - a.degree))
    have hb := (hb (b.share a k) (by intro e; simp [e] at h) (by omega)).le
      (show _ ≤ a.degree + (b.degree - a.degree) by omega)
    rw [share_den] at ha hb; rw [Nat.lcm_comm] at hb
    first | refine (ha.add hb).as ?_ | refine (ha.add hb.neg).as ?_
    simp only [den, eval, Ring.sub_eq_add_neg, Semiring.left_distrib, Ring.mul_neg]
  | mul a b ha hb =>
    have ⟨h₁, h₂⟩ := Nat.mul_ne_zero_iff.mp h
    have fits : a.degree + b.degree ≤ B := fits
    refine ((ha k h₁ (by omega)).mul (hb 1 h₂ (by omega)) fits).as ?_
    show _ = ((k * (a.den * b.den) : Nat) : p.R) * (a.eval p.value * b.eval p.value)
    simp only [Nat.one_mul, Semiring.natCast_mul]; clear ha hb; grind only
  | div => exact absurd rfl h

theorem E.eval_isZero {e : E} (h : e.isZero = true) : e.eval p.value = 0 := by
  have ⟨h₁, h₂⟩ : e.den ≠ 0 ∧ (e.poly (e.degree + 2) 1).isZero = true := by simpa [isZero] using h
  have h := (e.poly_is (p := p) _ 1 h₁ (Nat.le_refl _)).2
  rw [P.eval_isZero h₂, Nat.one_mul] at h
  exact (Field.of_mul_eq_zero h.symm).resolve_left (Preorder.ne_of_gt (cast_pos h₁))

/-! ## Fractions -/

def E.times (a b : E) : E := if a = num 1 then b else if b = num 1 then a else mul a b

theorem E.eval_times (a b : E) : (a.times b).eval p.value = a.eval p.value * b.eval p.value := by
  unfold times; split <;> (try split) <;> simp_all [eval, Semiring.one_mul, Semiring.mul_one]

def crossed (f : E → E → E) (a b : E × E) : E × E :=
  if a.2 = b.2 then (f a.1 b.1, a.2) else (f (a.1.times b.2) (b.1.times a.2), a.2.times b.2)

/-- A numerator and a denominator. -/
def E.frac : E → E × E
  | var i => (var i, num 1)
  | num n => (num n, num 1)
  | neg a => (neg a.frac.1, a.frac.2)
  | over a n => (over a.frac.1 n, a.frac.2)
  | pow a n => (pow a.frac.1 n, if a.frac.2 = num 1 then num 1 else pow a.frac.2 n)
  | add a b => crossed add a.frac b.frac
  | sub a b => crossed sub a.frac b.frac
  | mul a b => (mul a.frac.1 b.frac.1, a.frac.2.times b.frac.2)
  | div a b => (a.frac.1.times b.frac.2, a.frac.2.times b.frac.1)

def E.divisors : E → List E
  | var _ | num _ => []
  | neg a | over a _ | pow a _ => a.divisors
  | add a b | sub a b | mul a b => a.divisors ++ b.divisors
  | div a b => b :: (a.divisors ++ b.divisors)

def Nonzero (p : Point) (ds : List E) : Prop := ∀ d ∈ ds, d.eval p.value ≠ 0

theorem nonzero_nil : Nonzero p [] := nofun

theorem nonzero_append {a b} : Nonzero p (a ++ b) ↔ Nonzero p a ∧ Nonzero p b :=
  List.forall_mem_append

theorem E.eval_frac (e : E) (h : Nonzero p e.divisors) :
    e.frac.2.eval p.value ≠ 0 ∧ e.frac.1.eval p.value = e.eval p.value * e.frac.2.eval p.value := by
  have one : (1 : p.R) ≠ 0 := Field.zero_ne_one.symm
  induction e with
  | var | num => exact ⟨one, (Semiring.mul_one _).symm⟩
  | neg a ha => exact ⟨(ha h).1, by simp only [frac, eval, (ha h).2, Ring.neg_mul]⟩
  | over a n ha => exact ⟨(ha h).1, by simp only [frac, eval, (ha h).2, Field.div_mul]⟩
  | pow a n ha =>
    have ⟨h₁, h₂⟩ := ha h
    simp only [frac, eval, h₂]; split
    · simp_all [eval, Semiring.mul_one]
    · exact ⟨fun e => h₁ (Field.of_pow_eq_zero _ _ e), CommSemiring.mul_pow ..⟩
  | add a b ha hb | sub a b ha hb | mul a b ha hb =>
    have ⟨a₁, a₂⟩ := ha (nonzero_append.mp h).1
    have ⟨b₁, b₂⟩ := hb (nonzero_append.mp h).2
    clear ha hb h
    simp only [frac, crossed]; (try split) <;> simp only [eval, eval_times, a₂, b₂] <;> grind only
  | div a b ha hb =>
    have ⟨b₀, h⟩ := List.forall_mem_cons.mp h
    have ⟨a₁, a₂⟩ := ha (nonzero_append.mp h).1
    have ⟨b₁, b₂⟩ := hb (nonzero_append.mp h).2
    simp only [frac, eval, eval_times, a₂, b₂]; clear ha hb h a₂ b₂; grind only

def within (ds known : List E) : Bool :=
  ds.all fun d => known.any (d = ·) || known.any fun k => (d.sub k).isZero

theorem Nonzero.within {ds known} (h : Nonzero p known) (ok : within ds known = true) :
    Nonzero p ds := by
  intro d hd
  simp only [Sos.within, List.all_eq_true, Bool.or_eq_true, List.any_eq_true] at ok
  rcases ok d hd with ⟨k, hk, e⟩ | ⟨k, hk, e⟩
  · exact _root_.of_decide_eq_true e ▸ h k hk
  · exact AddCommGroup.sub_eq_zero_iff.mp (E.eval_isZero (p := p) e) ▸ h k hk

/-! ## The rules -/

inductive Sign where
  | ge | gt | eq | ne | any

def Sign.holds (x : p.R) : Sign → Prop
  | ge => 0 ≤ x | gt => 0 < x | eq => x = 0 | ne => x ≠ 0 | any => True

def Sign.implies : Sign → Sign → Bool
  | ge, ge | gt, ge | eq, ge | gt, gt | eq, eq | ne, ne | gt, ne => true
  | _, _ => false

def Sign.add : Sign → Sign → Sign
  | eq, eq => eq
  | ge, ge | ge, eq | eq, ge => ge
  | gt, gt | gt, ge | gt, eq | ge, gt | eq, gt => gt
  | _, _ => any

def Sign.mul : Sign → Sign → Sign
  | eq, _ | _, eq => eq
  | gt, gt => gt
  | ge, ge | ge, gt | gt, ge => ge
  | ne, ne | ne, gt | gt, ne => ne
  | _, _ => any

def Sign.neg : Sign → Sign
  | eq => eq | ne | gt => ne | _ => any

theorem Sign.weaken {s t : Sign} {x : p.R} (h : s.holds x) (ok : s.implies t = true) :
    t.holds x := by
  cases s <;> cases t <;> first | contradiction | exact h | (simp only [holds] at *; grind only)

/-- At `p`, the expression `e` has the sign `s`, and none of the denominators `ds` is zero. -/
structure Holds (p : Point) (s : Sign) (e : E) (ds : List E) : Prop where
  sign : s.holds (e.eval p.value)
  defined : Nonzero p ds

variable {s t r : Sign} {a b e : E} {as bs ds : List E}

theorem constant (p : Point) (m n : Nat) :
    Holds p (if m = 0 then .eq else if n = 0 then .any else .gt) (.over (.num m) n) [] := by
  refine ⟨?_, nonzero_nil⟩
  simp only [E.eval, Field.div_eq_mul_inv]
  split
  · subst m; exact Semiring.zero_mul _
  split
  · trivial
  rw [Semiring.ofNat_eq_natCast, Semiring.ofNat_eq_natCast n]
  exact OrderedRing.mul_pos (cast_pos ‹_›) (Field.IsOrdered.inv_pos_iff.mpr (cast_pos ‹_›))

theorem square (p : Point) (a : E) : Holds p .ge (a.pow 2) [] :=
  ⟨OrderedRing.sq_nonneg, nonzero_nil⟩

theorem add (x : Holds p s a as) (y : Holds p t b bs) : Holds p (s.add t) (a.add b) (as ++ bs) := by
  refine ⟨?_, nonzero_append.mpr ⟨x.2, y.2⟩⟩
  have hx := x.1; have hy := y.1; clear x y
  cases s <;> cases t <;> simp only [Sign.add, Sign.holds, E.eval] at * <;> grind only

theorem mul (x : Holds p s a as) (y : Holds p t b bs) : Holds p (s.mul t) (a.mul b) (as ++ bs) := by
  refine ⟨?_, nonzero_append.mpr ⟨x.2, y.2⟩⟩
  have hx := x.1; have hy := y.1
  cases s <;> cases t <;> first
    | exact True.intro
    | exact (congrArg (· * _) hx).trans (Semiring.zero_mul _)
    | exact (congrArg (_ * ·) hy).trans (Semiring.mul_zero _)
    | exact OrderedRing.mul_pos hx hy
    | exact OrderedRing.mul_nonneg (Sign.weaken (t := .ge) hx rfl) (Sign.weaken (t := .ge) hy rfl)
    | exact fun e => (Field.of_mul_eq_zero e).elim
        (Sign.weaken (t := .ne) hx rfl) (Sign.weaken (t := .ne) hy rfl)

theorem equality (x : Holds p s a as) (b : E) : Holds p (Sign.mul .any s) (b.mul a) as :=
  mul (as := []) ⟨trivial, nonzero_nil⟩ x

/-- `a = 0` and `a ≠ 0` say the same of `-a`. -/
theorem turn (x : Holds p s a as) : Holds p s.neg a.neg as := by
  refine ⟨?_, x.2⟩
  have hx := x.1; clear x
  cases s <;> simp only [Sign.neg, Sign.holds, E.eval] at * <;> grind only

theorem rewrite (x : Holds p s a as)
    (ok : (s.implies t && (a.sub b).isZero) = true := by decide +kernel) : Holds p t b [] := by
  have ⟨h₁, h₂⟩ := Bool.and_eq_true_iff.mp ok
  have same : a.eval p.value = b.eval _ := AddCommGroup.sub_eq_zero_iff.mp (E.eval_isZero h₂)
  exact ⟨same ▸ Sign.weaken x.1 h₁, nonzero_nil⟩

/-- The point whose variables have the values of `σ` at `p`. -/
def Point.at (p : Point) (σ : List E) : Point :=
  { p with value := fun i => (σ.getD i (.var i)).eval p.value }

theorem holds_at (σ) : Holds (p.at σ) s e ds ↔ Holds p s (e.subst σ) (ds.map (·.subst σ)) := by
  have h e : (E.subst σ e).eval p.value = e.eval (p.at σ).value := E.eval_subst ..
  constructor <;> intro ⟨h₁, h₂⟩
  · exact ⟨h e ▸ h₁, List.forall_mem_map.mpr fun d hd => h d ▸ h₂ d hd⟩
  · exact ⟨h e ▸ h₁, fun d hd => h d ▸ List.forall_mem_map.mp h₂ d hd⟩

theorem enter (σ) (x : Holds p s (e.subst σ) (ds.map (·.subst σ))) : Holds (p.at σ) s e ds :=
  (holds_at σ).mpr x

theorem leave (σ) (x : Holds (p.at σ) s e ds) : Holds p s (e.subst σ) (ds.map (·.subst σ)) :=
  (holds_at σ).mp x

/-- The identity `a' = b'` at the terms `σ`, which are not multiplied out. -/
theorem regroup (σ : List E) (a' b' : E) (x : Holds p s a as)
    (same : (a, b, ds) = (a'.subst σ, b'.subst σ, []) := by eq_refl)
    (ok : (s.implies t && (a'.sub b').isZero) = true := by decide +kernel) : Holds p t b ds := by
  cases same
  exact leave σ (rewrite (enter (ds := []) σ ⟨x.1, nonzero_nil⟩) ok)

theorem strict (x : Holds p s a as) (y : Holds p t a bs)
    (ok : (s.implies .ge && t.implies .ne) = true := by decide +kernel) : Holds p .gt a as := by
  have ⟨h₁, h₂⟩ := Bool.and_eq_true_iff.mp ok
  exact ⟨(PartialOrder.le_iff_lt_or_eq.mp (Sign.weaken x.1 h₁)).resolve_right
    fun e => Sign.weaken y.1 h₂ e.symm, x.2⟩

/-- Records that `b` may be a denominator. -/
theorem divisor (x : Holds p s a as) (y : Holds p t b bs) :
    Holds p s a (bif t.implies .ne then b :: as else as) := by
  cases h : t.implies .ne
  · exact x
  · exact ⟨x.1, List.forall_mem_cons.mpr ⟨Sign.weaken y.1 h, x.2⟩⟩

/-- From a fact about `b * e`, and `b > 0`, the same about `e`. -/
theorem cancel (x : Holds p s a as) (y : Holds p r b bs)
    (ok : (s.implies t && r.implies .gt && (a.sub (b.mul e)).frac.1.isZero
      && within ((a.sub (b.mul e)).divisors ++ ds) (as ++ bs)) = true := by decide +kernel) :
    Holds p t e ds := by
  simp only [Bool.and_eq_true] at ok
  have ⟨⟨⟨h₁, h₂⟩, h₃⟩, h₄⟩ := ok
  have ⟨h₄, defined⟩ := nonzero_append.mp ((nonzero_append.mpr ⟨x.2, y.2⟩).within h₄)
  have ⟨h₄, h₅⟩ := E.eval_frac _ h₄
  rw [E.eval_isZero h₃] at h₅
  have same : a.eval p.value = b.eval _ * e.eval _ :=
    AddCommGroup.sub_eq_zero_iff.mp ((Field.of_mul_eq_zero h₅.symm).resolve_right h₄)
  have fact := same ▸ Sign.weaken x.1 h₁
  have positive : 0 < b.eval p.value := Sign.weaken y.1 h₂
  refine ⟨?_, defined⟩
  cases t
  · exact (Field.IsOrdered.mul_le_mul_iff_of_pos_left positive).mp (by rwa [Semiring.mul_zero])
  · exact (Field.IsOrdered.mul_lt_mul_iff_of_pos_left positive).mp (by rwa [Semiring.mul_zero])
  · exact (Field.of_mul_eq_zero fact).resolve_left (Preorder.ne_of_gt positive)
  · exact fun (zero : _ = _) => fact (by rw [zero, Semiring.mul_zero])
  · trivial

theorem impossible (x : Holds p s a as)
    (ok : (s.implies .ne && a.isZero) = true := by decide +kernel) : Holds p t b bs :=
  have ⟨h₁, h₂⟩ := Bool.and_eq_true_iff.mp ok
  absurd (E.eval_isZero h₂) (Sign.weaken x.1 h₁)

/-! ## Relations as they are written. `a ≥ b` is `b ≤ a`, and `a > b` is `b < a`. -/

def Sign.compares (x y : p.R) : Sign → Prop
  | ge => x ≥ y | gt => x > y | eq => x = y | ne => x ≠ y | any => True

def Compares (p : Point) (s : Sign) (a b : E) := s.compares (a.eval p.value) (b.eval p.value)

theorem compares_iff : Compares p s a b ↔ s.holds ((a.sub b).eval p.value) := by
  cases s <;> simp only [Compares, Sign.compares, Sign.holds, E.eval] <;> grind only

theorem given (p s a b) (h : Compares p s a b) : Holds p s (a.sub b) [] :=
  ⟨compares_iff.mp h, nonzero_nil⟩

theorem concluded (p s a b ds) (x : Holds p s (a.sub b) ds) : Compares p s a b := compares_iff.mpr x.1

theorem byOrder {goal : Prop} (p a b) (yes : Compares p .ge a b → goal)
    (no : Compares p .gt b a → goal) : goal :=
  Classical.byCases yes fun h => no (LinearOrder.lt_of_not_le h)

theorem byEquality {goal : Prop} (p a b) (yes : Compares p .eq a b → goal)
    (no : Compares p .ne a b → goal) : goal :=
  Classical.byCases yes no

end Sos
end
