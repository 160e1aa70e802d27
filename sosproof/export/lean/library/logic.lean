/-! ## The clauses of unit propagation -/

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

theorem each (x : f.At p ρ) (y : g.At p ρ) : (f.and g).At p ρ := ⟨x, y⟩

theorem nor (x : ¬f.At p ρ) (y : ¬g.At p ρ) : ¬(f.or g).At p ρ := Or.rec x y

/-- Whether `g` is the part at this place in a conjunction, or else in a disjunction. -/
def F.has (all : Bool) (g : F) : Nat → F → Bool
  | 0, f => f == g || match all, f with
    | true, and a _ | false, or a _ => a == g
    | _, _ => false
  | k + 1, f => match all, f with
    | true, and _ b | false, or _ b => has all g k b
    | _, _ => false

theorem F.of_has {all k} (ok : has all g k f = true) :
    bif all then f.At p ρ → g.At p ρ else g.At p ρ → f.At p ρ := by
  induction k generalizing f <;> unfold has at ok
  · rcases Bool.or_eq_true_iff.mp ok with ok | ok
    · cases eq_of_beq ok; cases all <;> exact id
    · split at ok <;> first | contradiction | cases eq_of_beq ok
      · exact And.left
      · exact Or.inl
  · rename_i ih; split at ok
    · exact fun h => ih ok h.2
    · exact fun h => .inr (ih ok h)
    · contradiction

theorem conjunct (k f g) (x : F.At p ρ f) (y : ¬F.At p ρ g)
    (ok : F.has true g k f = true := by decide +kernel) : False := y (F.of_has ok x)

theorem disjunct (k f g) (x : ¬F.At p ρ f) (y : F.At p ρ g)
    (ok : F.has false g k f = true := by decide +kernel) : False := x (F.of_has ok y)
