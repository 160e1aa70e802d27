/-! ## Functions -/

/-- What is assumed of a function, for all values of the variables. -/
def Always (M : Model) (f : F) := ∀ p : Point M, Holds p f

def Substitution.of (values : List E) : Substitution :=
  ⟨values.zipIdx.map Prod.swap, [], [], values.flatMap E.free⟩

theorem specialise (p : Point M) (law : Always M f) (values : List E)
    (ok : (Substitution.of values).safe f = true := by decide +kernel) :
    Holds p ((Substitution.of values).apply f) :=
  substitute _ f (fun q _ => law q) ok

def F.premise : F → F | imp f _ => f | _ => cmp .eq (.num 0) (.num 0)
def F.conclusion : F → F | imp _ g => g | f => f

theorem detach (x : Holds p f) (y : Holds p g)
    (ok : g.gives [] f.premise = true := by decide +kernel) : Holds p f.conclusion := by
  intro ρ v
  cases f <;> first | exact x ρ v (F.of_gives (List.forall_mem_nil _) (y ρ v) ok) | exact x ρ v

theorem congruent (p : Point M) (plan : Plan) (k : Nat) (a b : E)
    (ok : plan.clears (a.sub b) = true := by decide +kernel) :
    Holds p (.cmp .eq (.fn k a (.num 0)) (.fn k b (.num 0))) :=
  fun _ v => congrArg (M.fn k · _) (Plan.same ok v)

def chain {α β : Type} (join : β → β → β) (each : α → β) (a : α) : List α → β
  | [] => each a
  | b :: rest => join (each a) (chain join each b rest)

/-- The maximum, or else the minimum, bounds all the terms and is one of them. -/
def extremal (k : Nat) (max : Bool) (a : E) (rest : List E) : F :=
  let m := chain (E.fn k) id a rest
  (chain F.and (fun x => bif max then .cmp .ge m x else .cmp .ge x m) a rest).and
    (chain F.or (.cmp .eq m) a rest)

theorem at_chain (each : E → F) (a rest) :
    ((chain F.and each a rest).At p ρ ↔ ∀ x ∈ a :: rest, (each x).At p ρ) ∧
    ((chain F.or each a rest).At p ρ ↔ ∃ x ∈ a :: rest, (each x).At p ρ) := by
  induction rest generalizing a <;> simp [chain, F.At, *]

theorem extremum (p : Point M) (k max) (law : Always M (extremal k max (.var 0) [.var 1])) (a rest) :
    Holds p (extremal k max a rest) := by
  intro ρ v
  simp only [extremal, F.At, at_chain]
  induction rest generalizing a with
  | nil => cases max <;> simp [chain, F.At, Sign.compares]
  | cons b rest ih =>
    have ⟨bounds, x, among, same⟩ := ih b
    let values := [a.eval p ρ, (chain (E.fn k) id b rest).eval p ρ]
    have ⟨⟨first, others⟩, one⟩ := law { p with var := (values.getD · 0) } ρ v
    refine ⟨List.forall_mem_cons.mpr ⟨?_, fun x h => ?_⟩, one.elim
      (⟨a, .head _, ·⟩) fun h => ⟨x, .tail _ among, Eq.trans h same⟩⟩
    · cases max <;> exact first
    · cases max
      · exact le_trans (α := M.R) others (bounds x h)
      · exact le_trans (α := M.R) (bounds x h) others
