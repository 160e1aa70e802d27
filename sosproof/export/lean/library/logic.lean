/-! ## The clauses of unit propagation, beyond those that `∧` and `∨` are made of -/

/-- Whether two formulas are each other's negation, once what makes them defined is dropped. -/
def F.opposite : F → F → Bool
  | and _ f, and _ g => f.opposite g
  | and a b, or c d | or a b, and c d => a.opposite c && b.opposite d
  | f, g => f.normal false == g

theorem F.of_opposite (ok : f.opposite g = true) (x : f.At p ρ) (y : g.At p ρ) : False := by
  fun_induction opposite f g
  case case1 ih => exact ih ok x.2 y.2
  case case2 l r =>
    have ok := Bool.and_eq_true_iff.mp ok
    exact y.elim (l ok.1 x.1) (r ok.2 x.2)
  case case3 l r =>
    have ok := Bool.and_eq_true_iff.mp ok
    exact x.elim (l ok.1 · y.1) (r ok.2 · y.2)
  case case4 => cases eq_of_beq ok; cases ((at_normal _ _).mp y).mp x


theorem clash (f g : F) (x : f.At p ρ) (y : g.At p ρ)
    (ok : f.opposite g = true := by decide +kernel) : False := F.of_opposite ok x y

theorem neither (f g : F) (x : ¬f.At p ρ) (y : ¬g.At p ρ)
    (ok : (f.normal false == g) = true := by decide +kernel) : False :=
  y (eq_of_beq ok ▸ (F.at_normal ..).mpr ⟨(x ·|>.elim), nofun⟩)

theorem nor {a b : Prop} (x : ¬a) (y : ¬b) : ¬(a ∨ b) := Or.rec x y
