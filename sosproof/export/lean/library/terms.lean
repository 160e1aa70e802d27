/-
The rules of a sum-of-squares proof, each proved here from Lean's own library. Terms are data, and
Lean's kernel checks a step by computing with them. None of this needs to be read to trust a theorem.
-/
noncomputable section
set_option autoImplicit false
-- Or else Lean starts a thread for each step that waits to be checked.
set_option Elab.async false
set_option maxRecDepth 100000
set_option maxHeartbeats 0
set_option exponentiation.threshold 100000
set_option genSizeOf false
set_option linter.all false
set_option linter.unusedVariables false
set_option linter.unusedSectionVars false
set_option linter.unusedSimpArgs false
attribute [local instance] Lean.Grind.Semiring.natCast

-- Inside `Lean.Grind`, whose names then come before those of Mathlib.
namespace Lean.Grind.Sos
open Std
attribute [local instance] Ring.intCast

/-! ## Terms and formulas -/

/-- An ordered field with numbered functions, such as `sqrt` and `max`. -/
structure Model where
  R : Type
  [field : Field R] [le : LE R] [lt : LT R]
  [lawful : LawfulOrderLT R] [linear : IsLinearOrder R] [ordered : OrderedRing R]
  fn : Nat → R → R → R
attribute [local instance] Model.field Model.le Model.lt Model.lawful Model.linear Model.ordered

/-- A value for each variable, array and size. -/
structure Point (M : Model) where
  var : Nat → M.R
  entry : Nat → List Nat → M.R
  size : Nat → {n : Nat // 1 ≤ n}

/-- An index from 1 to the size of that number. With size 0, it is the integer `name`. -/
structure Index where
  (size name : Nat)
  deriving DecidableEq

abbrev Env := Index → Nat

inductive Leaf where
  | rat (q : Rat) | size (s : Nat) | index (i : Index) | delta (i j : Index)
  | entry (array : Nat) (is : List Index)
  deriving DecidableEq

inductive E where
  | var (i : Nat) | num (n : Nat) | neg (a : E) | pow (a : E) (n : Nat) | over (a : E) (n : Nat)
  | add (a b : E) | sub (a b : E) | mul (a b : E) | div (a b : E)
  | fn (k : Nat) (a b : E) | sum (i : Index) (a : E) | leaf (l : Leaf)
  deriving BEq, ReflBEq, LawfulBEq

inductive Sign where
  | ge | gt | eq | ne | any
  deriving DecidableEq

inductive F where
  | cmp (s : Sign) (a b : E) | and (f g : F) | or (f g : F) | not (f : F) | imp (f g : F)
  deriving BEq, ReflBEq, LawfulBEq

section Rules
variable {M : Model}

def update {α : Type} (f : Index → α) (i : Index) (x : α) (j : Index) := if j = i then x else f j

def total {R : Type} [Field R] (n : Nat) (f : Nat → R) : R :=
  match n with | 0 => 0 | n + 1 => total n f + f (n + 1)

def ofRat (q : Rat) : M.R := (q.num : M.R) / (q.den : M.R)

def Leaf.eval (p : Point M) (ρ : Env) : Leaf → M.R
  | rat q => ofRat q
  | size s => ((p.size s).1 : Nat)
  | index i => (ρ i : Nat)
  | delta i j => if ρ i = ρ j then 1 else 0
  | entry a is => p.entry a (is.map ρ)

def E.eval (p : Point M) (ρ : Env) : E → M.R
  | var i => p.var i
  | num n => OfNat.ofNat n
  | neg a => -a.eval p ρ
  | pow a n => a.eval p ρ ^ n
  | over a n => a.eval p ρ / OfNat.ofNat n
  | add a b => a.eval p ρ + b.eval p ρ
  | sub a b => a.eval p ρ - b.eval p ρ
  | mul a b => a.eval p ρ * b.eval p ρ
  | div a b => a.eval p ρ / b.eval p ρ
  | fn k a b => M.fn k (a.eval p ρ) (b.eval p ρ)
  | sum i a => total (p.size i.size).1 fun k => a.eval p (update ρ i k)
  | leaf l => l.eval p ρ

def Sign.compares (x y : M.R) : Sign → Prop
  | ge => x ≥ y | gt => x > y | eq => x = y | ne => x ≠ y | any => True

def F.At (p : Point M) (ρ : Env) : F → Prop
  | cmp s a b => s.compares (a.eval p ρ) (b.eval p ρ)
  | and f g => f.At p ρ ∧ g.At p ρ
  | or f g => f.At p ρ ∨ g.At p ρ
  | not f => ¬f.At p ρ
  | imp f g => f.At p ρ → g.At p ρ

def Point.InRange (p : Point M) (i : Index) (k : Nat) : Prop :=
  if i.size = 0 then k = i.name else 1 ≤ k ∧ k ≤ (p.size i.size).1

def Point.Valid (p : Point M) (ρ : Env) := ∀ i, p.InRange i (ρ i)

/-- The formula is true at `p`, for every value of its free indices. -/
def Holds (p : Point M) (f : F) := ∀ ρ, p.Valid ρ → f.At p ρ

theorem choose {p : Point M} {ρ} (i : Index) (k) (v : p.Valid ρ) (h : p.InRange i k) :
    p.Valid (update ρ i k) := by
  intro j; unfold update; split
  · subst j; exact h
  · exact v j

theorem cast_pos {n : Nat} (h : n ≠ 0) : 0 < (n : M.R) :=
  OrderedRing.pos_natCast_of_pos n (by omega)
