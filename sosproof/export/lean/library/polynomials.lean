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

variable {R : Type} [Field R] (v : Nat → R) (B : Nat)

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

/-- A polynomial as it is written. `over a n` is a / n. -/
inductive Arith where
  | var (i : Nat) | num (n : Nat) | neg (a : Arith) | pow (a : Arith) (n : Nat)
  | over (a : Arith) (n : Nat) | add (a b : Arith) | sub (a b : Arith) | mul (a b : Arith)

namespace Arith
def eval (v : Nat → M.R) : Arith → M.R
  | var i => v i
  | num n => OfNat.ofNat n
  | neg a => -a.eval v
  | pow a n => a.eval v ^ n
  | over a n => a.eval v / OfNat.ofNat n
  | add a b => a.eval v + b.eval v
  | sub a b => a.eval v - b.eval v
  | mul a b => a.eval v * b.eval v

/-- A common denominator of the coefficients. -/
def den (e : Arith) : Nat :=
  e.rec (fun _ => 1) (fun _ => 1) (fun _ a => a) (fun _ n a => a.pow n) (fun _ n a => a.mul n)
    (fun _ _ => Nat.lcm) (fun _ _ => Nat.lcm) (fun _ _ => Nat.mul)

def share (a b : Arith) (k : Nat) : Nat := k.mul (b.den.div (a.den.gcd b.den))

def degree (e : Arith) : Nat :=
  e.rec (fun _ => 1) (fun _ => 0) (fun _ a => a) (fun _ n a => a.mul n) (fun _ _ a => a)
    (fun _ _ a b => a.add (b.sub a)) (fun _ _ a b => a.add (b.sub a)) (fun _ _ => Nat.add)

/-- `k * e.den * e`, multiplied out. -/
def poly (base : Nat) (e : Arith) : Nat → P :=
  e.rec (fun i k => .cons (base.pow i) k 0 .nil) (fun n k => .cons 0 (k.mul n) 0 .nil)
    (fun _ p k => (p k).neg) (fun _ n p k => (p 1).pow k n) (fun _ _ p => p)
    (fun a b p q k => (p (a.share b k)).add (q (b.share a k)))
    (fun a b p q k => (p (a.share b k)).add (q (b.share a k)).neg)
    (fun _ _ p q k => (p k).mul (q 1))

def isZero (e : Arith) : Bool := e.den != 0 && (e.poly (e.degree.add 2) 1).isZero

variable {v : Nat → M.R}

theorem share_den (a b : Arith) (k) : a.share b k * a.den = k * a.den.lcm b.den := by
  show k * (b.den / a.den.gcd b.den) * a.den = _
  rw [Nat.lcm, Nat.mul_div_assoc _ (Nat.gcd_dvd_right ..)]; ac_rfl

theorem poly_is (e : Arith) (B k : Nat) (h : e.den ≠ 0) (fits : e.degree ≤ B) :
    P.Is v B (e.poly (B + 2) k) e.degree ((k * e.den : Nat) * e.eval v) := by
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
    show _ = ((k * a.den ^ n : Nat) : M.R) * a.eval v ^ n
    rw [Nat.one_mul, CommSemiring.mul_pow, Semiring.natCast_mul, Semiring.natCast_pow,
      Semiring.mul_assoc]
  | over a n ha =>
    have ⟨h₁, h₂⟩ := Nat.mul_ne_zero_iff.mp h
    have := Preorder.ne_of_gt (cast_pos (M := M) h₂)
    refine (ha k h₁ fits).as ?_
    show _ = ((k * (a.den * n) : Nat) : M.R) * (a.eval v / OfNat.ofNat n)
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
    show _ = ((k * (a.den * b.den) : Nat) : M.R) * (a.eval v * b.eval v)
    simp only [Nat.one_mul, Semiring.natCast_mul]; clear ha hb; grind only

theorem eval_isZero {e : Arith} (h : e.isZero = true) : e.eval v = 0 := by
  have ⟨h₁, h₂⟩ : e.den ≠ 0 ∧ (e.poly (e.degree + 2) 1).isZero = true := by simpa [isZero] using h
  have h := (e.poly_is (v := v) _ 1 h₁ (Nat.le_refl _)).2
  rw [P.eval_isZero h₂, Nat.one_mul] at h
  exact (Field.of_mul_eq_zero h.symm).resolve_left (Preorder.ne_of_gt (cast_pos h₁))
end Arith
